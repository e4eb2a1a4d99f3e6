#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# A guest's recording, made by giving one of trace-cmd's a TIME_SHIFT option.

load ../support/bats

PLAIN=$FIXTURES/trace-cmd-v7.dat
FIRST_OPTIONS=29 # where the header says where they are

# le BYTES NUMBER...
le() {
	local bytes=$1 number i text=
	shift
	for number; do
		for ((i = 0; i < bytes; i++)); do printf -v text '%s\\x%02x' "$text" $((number >> 8 * i & 255)); done
	done
	printf %b "$text"
}

# guest FLAGS <SAMPLES: writes guest.dat, for two CPUs.
guest() {
	local size end
	{ le 8 7 && le 4 "$1" 2 && cat; } >option
	size=$(stat -c %s option) end=$(stat -c %s "$PLAIN")
	{
		cat "$PLAIN"
		le 4 0 0 && le 8 $((size + 20))
		le 2 12 && le 4 "$size" && cat option
		le 2 0 && le 4 8 && tail -c +$((FIRST_OPTIONS + 1)) "$PLAIN" | head -c 8
	} >guest.dat
	le 8 "$end" | dd of=guest.dat bs=1 seek=$FIRST_OPTIONS conv=notrunc status=none
}

stamps() {
	ktrace report --format json "$1" | jq -r 'select(.ts) | "\(.cpu) \(.ts)"' | sort -s -k1,1
}

# trace-cmd 3.1 leaves instances on the guest's clock.
main_buffer() {
	tr -d ' \t' | grep -v '^cpus=\|^other:'
}

@test "each CPU's times move by its own offset, and stay moved in a copy" {
	{ le 4 1 && le 8 0 5000000000 1 && le 4 1 && le 8 0 -1000 1; } | guest 0
	stamps "$PLAIN" | while read -r cpu ts; do echo "$cpu $((ts + (cpu ? -1000 : 5000000000)))"; done >expected
	[ -s expected ]
	diff expected <(stamps guest.dat)
	ktrace report guest.dat -o copy.dat
	diff expected <(stamps copy.dat)
}

@test "steps, drift and scaling are trace-cmd's, to the nanosecond" {
	command -v trace-cmd >/dev/null || skip "trace-cmd is not installed"
	mapfile -t all < <(stamps "$PLAIN" | cut -d ' ' -f 2 | sort -n)
	n=${#all[@]}
	for flags in 0 1; do
		for scale in '1 0' '6 2'; do
			read -r ratio bits <<<"$scale"
			{
				le 4 3 && le 8 "${all[n / 2]}" "${all[n / 4]}" "${all[n - 9]}" 9000 7000 9777 "$ratio" "$ratio" "$ratio"
				le 4 2 && le 8 "${all[9]}" "${all[n - 20]}" -500 -1733 "$ratio" "$ratio"
				((!bits)) || le 8 "$bits" "$bits" "$bits" "$bits" "$bits"
			} | guest $flags
			diff <(trace-cmd report -N -t guest.dat | main_buffer) <(ktrace report -t guest.dat | main_buffer)
			[ "$(stamps guest.dat)" != "$(stamps "$PLAIN")" ]
		done
	done
}

@test "a garbled shift is damage" {
	le 4 1000000 0 | guest 0
	run -1 --separate-stderr ktrace report guest.dat
	[[ $stderr == *"time shift is garbled"* ]]
}
