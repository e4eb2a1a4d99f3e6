#!/usr/bin/env bats

load ../support/bats

kinds() {
	jq -c '[.exact, (.doubts[].kind)]'
}

# Overwrites some of the events of the busiest CPU.
garble() {
	local offset
	offset=$(ktrace report --stat "$1" |
		awk -F= '/data recorded at offset/ { at = $2; getline; print $0 + 0, at }' | sort -n | tail -n 1)
	cp "$1" "$2"
	printf %064d 0 | dd of="$2" bs=1 seek=$((${offset#* } + 100)) conv=notrunc status=none
}

@test "a whole recording is exact in every table, and passes --strict" {
	local command
	for command in 'report --summary' 'report --by comm' 'syscalls --summary' 'hist -e sys_enter'; do
		# shellcheck disable=SC2086
		run -0 --separate-stderr ktrace $command --strict --format json -i "$FIXTURES/syscalls.dat"
		[[ $(kinds <<<"$output") == '[true]' && -z $stderr ]]
	done
}

@test "a damaged recording is answered from and fails, and its copy stays inexact" {
	garble "$FIXTURES/whatif.dat" bad.dat
	run -1 --separate-stderr ktrace report --summary --format json bad.dat
	[[ $(kinds <<<"$output") == '[false,"damaged"]' && $stderr == *"bad.dat is damaged at offset"* ]]
	run -1 ktrace report bad.dat -o copy.dat
	ktrace report copy.dat -o again.dat 2>/dev/null
	run -0 --separate-stderr ktrace report --summary --format json again.dat
	[[ $(kinds <<<"$output") == '[false,"damaged"]' ]]
	[[ $(grep -c damaged <<<"$stderr") == 1 ]]
	run -1 --separate-stderr ktrace report --strict again.dat
	[[ $stderr == *"not exact (damaged), and --strict"* ]]
}

@test "profile prints what it could read of a cut recording" {
	head -c $(($(stat -c %s "$FIXTURES/whatif.dat") * 9 / 10)) "$FIXTURES/whatif.dat" >cut.dat
	run -1 --separate-stderr ktrace profile --format json -i cut.dat
	jq -e '.total > 0 and .exact == false' <<<"$output"
}

@test "the copy of a killed recording is not exact" {
	run -1 ktrace report "$FIXTURES/ktrace-killed.dat" -o whole.dat
	[[ $(ktrace report --summary --format json whole.dat | kinds) == '[false,"unfinished"]' ]]
}

@test "lost events and unparsed lines are doubts of tables and of scripts" {
	cat >trace.txt <<-EOF
		sh-10 [000] 1.000001: sys_enter: NR 39 (0, 0, 0, 0, 0, 0)
		CPU:0 [LOST 7 EVENTS]
		sh-10 [000] 1.000002: sys_enter: NR 39 (0, 0, 0, 0, 0, 0)
	EOF
	run -0 --separate-stderr ktrace hist -e sys_enter --format json -i trace.txt
	[[ $(kinds <<<"$output") == '[false,"lost-events"]' && $(grep -c 'were lost' <<<"$stderr") == 1 ]]
	run -0 --separate-stderr ktrace run --format json -i trace.txt \
		-e 'global n; probe kernel.trace("sys_enter") { n++ }'
	[[ $(kinds <<<"$output") == '[false,"lost-events"]' && $(grep -c 'were lost' <<<"$stderr") == 1 ]]
	sed -i '2s/.*/what is this/' trace.txt
	[[ $(ktrace report --summary --format json trace.txt | kinds) == '[false,"unparsed"]' ]]
}

@test "the manual lists every kind of doubt" {
	local kind
	for kind in $(grep -rhzoP 'kt_doubt(_quietly)?\([^,;]+,\s*"\K[a-z-]+' "$TOP/lib" "$TOP/cmd" | tr '\0' '\n' | sort -u); do
		grep -qF "${kind//-/\\-}	" "$TOP/man/ktrace.1" || { echo "missing: $kind"; false; }
	done
}
