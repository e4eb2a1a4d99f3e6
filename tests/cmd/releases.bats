#!/usr/bin/env bats
# What each command of a release recorded gives the answer that it gave then. Keys may be added.

load ../support/bats

OLD=$BATS_TEST_DIRNAME/../fixtures/0.1.0
SECOND=$BATS_TEST_DIRNAME/../fixtures/0.2.0

# keeps FILE: every value in that JSON, but the title's wording, is in standard input's too.
keeps() {
	jq -e --slurpfile old "$1" '. as $new | $old[0] | del(.title) |
		all(paths(scalars) as $path | getpath($path) == ($new | getpath($path)); .)'
}

@test "0.1.0's profiles" {
	ktrace profile -i "$OLD/profile.dat" --format json | keeps "$OLD/profile.json"
	ktrace profile -i "$OLD/wall.dat" --format json | keeps "$OLD/wall.json"
}

@test "0.1.0's heap profile" {
	ktrace heap -i "$OLD/heap.dat" --format json | keeps "$OLD/heap.json"
}

@test "0.1.0's recording for a script" {
	ktrace run iotime -i "$OLD/script.dat" | diff "$OLD/script.txt" -
}

@test "0.1.0's flight recorder" {
	ktrace report -F sys_enter_lseek --format json "$OLD/snapshot.dat" | jq .fields.offset | cmp - <(seq 0 19)
	ktrace report -F sys_enter_lseek --format json "$OLD/extract.dat" | jq .fields.offset | cmp - <(seq 0 29)
}

@test "0.2.0's events, by each command that saves them" {
	for name in record trace snapshot extract; do
		ktrace report -F sys_enter_lseek --format json "$SECOND/$name.dat" | jq .fields.offset | cmp - <(seq 0 9)
	done
	ktrace run iotime -i "$SECOND/script.dat" | diff "$SECOND/script.txt" -
	[[ $(ktrace syscalls -i "$SECOND/syscalls.dat" | grep -c 'write(3, .*, 7) = 7') == 3 ]]
	[[ $(ktrace calls -i "$SECOND/calls.dat" | grep -c 'counted_call();') == 5 ]]
}

@test "0.2.0's profiles and answers" {
	for name in profile heap heap-probes; do
		ktrace "${name%-*}" -i "$SECOND/$name.dat" --format json | keeps "$SECOND/$name.json"
	done
	ktrace whatif -i "$SECOND/whatif.dat" --format json | jq -e '.samples == 20 and .cpu_ns == 44265313'
	ktrace why -i "$SECOND/why.dat" --format json | jq -e '.spans == 2 and .slow_time_ns == 50117757'
}
