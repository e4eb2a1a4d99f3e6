# shellcheck shell=bash
# The places of return probes in large libraries, against objdump's reading of them.

# assert_exits_agree LIBRARY: each probe is at the start of an instruction, and no function's
# return instruction lacks one, but for a few that nothing leads to. Its offsets are its addresses.
assert_exits_agree() {
	local file
	need objdump
	file=$(realpath "$(gcc -print-file-name="$1")")
	run_ok ktrace explain -e "probe process(\"$file\").function(\"*\").return { println(1) }" -- true
	grep -o "${file##*/}:0x[0-9a-f]*" out | sed 's/.*0x0*//' | sort -u >probed
	objdump -d --no-show-raw-insn "$file" | sed -n 's/^ *\([0-9a-f]*\):\t/\1 /p' >code
	assert_eq "$(cut -d' ' -f1 code | sort | comm -13 - probed)" '' 'probes inside instructions'
	{
		nm -DS --defined-only "$file" | awk '$3 ~ /^[TW]$/ { print $1, $2 }' |
			while read -r start size; do echo "$((16#$start)) $((16#$start + 16#$size))"; done
		awk '$2 == "ret" || $3 == "ret" { print $1 }' code | while read -r at; do echo "$((16#$at)) 99999999999 $at"; done
	} | sort -k1,1n -k2,2n | awk 'NF == 2 { end = $2 } NF == 3 && $1 < end { print $3 }' | sort >returns
	assert_between "$(wc -l <returns)" 1000 1000000 'returns in functions'
	assert_between "$(comm -23 returns probed | wc -l)" 0 3 'returns without a probe'
}

test_libc() {
	assert_exits_agree libc.so.6
}

test_libstdcxx() {
	assert_exits_agree libstdc++.so.6
}
