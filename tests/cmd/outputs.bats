#!/usr/bin/env bats
# No output costs an input or another output, and each is checked before any work is done.

load ../support/bats

setup() {
	enter_scratch
	cp "$FIXTURES/ktrace-v7.dat" in.dat
}

# refused FILE COMMAND...: a mistake, after which the file is as it was.
refused() {
	local before
	before=$(cksum <"$1")
	run -2 "${@:2}"
	[[ $output == *replace*"choose another name" && $(cksum <"$1") == "$before" ]]
}

@test "an output may not be the input, by any name" {
	ln in.dat hard.dat
	ln -s in.dat soft.dat
	ln -s . here
	refused in.dat ktrace report in.dat -o in.dat
	refused in.dat ktrace report in.dat -o here/in.dat
	refused in.dat ktrace report in.dat -o hard.dat
	refused in.dat ktrace report soft.dat -o in.dat
	refused in.dat ktrace report "$FIXTURES/graph.dat" in.dat --summary --format text -o in.dat
	[[ ! -e in.dat.old ]]
}

@test "the previous output is not kept in place of the input" {
	cp in.dat a.dat.old
	ktrace report a.dat.old -o a.dat
	refused a.dat.old ktrace report a.dat.old -o a.dat
	refused a.dat.old sh -c 'ktrace report -o a.dat <a.dat.old'
	ktrace report in.dat -o a.dat
}

@test "standard output may not be the input" {
	refused in.dat sh -c 'ktrace report in.dat >>in.dat'
	refused in.dat sh -c 'ktrace report in.dat -o /dev/stdout >>in.dat'
	ktrace report in.dat -o /dev/stdout >out
	[[ -s out ]]
}

@test "a script, its library and its program are inputs" {
	mkdir lib
	echo 'probe begin { println(1); exit() }' | tee s.kt s.old >lib/l.kt
	cp /bin/true prog
	refused s.kt ktrace run s.kt -o s.kt
	refused s.kt sh -c 'ktrace run - -o s.kt <s.kt'
	refused lib/l.kt ktrace run -I lib s.kt -o lib/l.kt
	refused in.dat ktrace run s.kt -i in.dat -o in.dat
	refused prog ktrace run s.kt -o prog -- ./prog
	touch s
	refused s.old ktrace run s.old -o s
}

@test "the file of --diff is an input" {
	cp "$FIXTURES/whatif.dat" a.svg.old
	touch a.svg
	refused a.svg.old ktrace profile -i "$FIXTURES/whatif.dat" --diff a.svg.old -o a.svg
}

@test "two outputs may not share a name" {
	refused in.dat ktrace profile -i in.dat -o a.svg -o ./a.svg
	refused in.dat ktrace heap -i in.dat -o a.svg -o "$PWD/a.svg"
	[[ ! -e a.svg ]]
	refused in.dat sh -c 'ktrace report in.dat -o out >out'
}

@test "an output that cannot be written is found before the input is read" {
	mkdir kept.old
	touch kept
	run -1 ktrace report missing.dat -o no/a.txt
	[[ $output == *"cannot create no/a.txt: No such file"* ]]
	run -1 ktrace report missing.dat -o kept
	[[ $output == *"cannot keep the previous kept as kept.old: Is a directory"* ]]
	run -1 ktrace report missing.dat -o fine.txt
	[[ $(echo .k* ./*) == '.k* ./in.dat ./kept ./kept.old' ]]
}
