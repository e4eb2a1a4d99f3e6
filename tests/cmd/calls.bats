#!/usr/bin/env bats
# The fixture stands for files that users have: never record it again. It was made by
#	ktrace calls --args -l main -l 'hands_*' -l inner -l jumps_out -l gives_way -o calls.dat -- exits

load ../support/bats

CALLS=$BATS_TEST_DIRNAME/../fixtures/calls.dat

@test "a saved graph has its counts, arguments and results" {
	ktrace calls -i "$CALLS" --summary --format csv >out 2>err
	[[ $(cut -d, -f1,2,9 out | LC_ALL=C sort | xargs) == \
		'function,calls,unreturned gives_way,20,0 hands_over,10,0 hands_to_jumper,10,3 inner,30,0 jumps_out,20,3 main,1,0' ]]
	grep -q 'own cost' err
	run -0 ktrace report "$CALLS"
	[[ $output == *'|    hands_over(n=9) {'*'|    } = 110 /* hands_over */'* ]]
}

@test "limits on time and depth keep just the calls that pass, with both their ends" {
	local least depth
	ktrace calls -i "$CALLS" --format json >all
	for least in 1 10000 2500000 1000000000; do
		for depth in 1 2 9; do
			ktrace calls -i "$CALLS" --slower "${least}ns" --max-graph-depth "$depth" --format json >kept
			jq -se --slurpfile kept kept --argjson least "$least" --argjson depth "$depth" '
				map(.ts as $ts | .fields | select(.rettime and $ts - .calltime >= $least and .depth < $depth)) as $ends |
				($kept | map(.fields | select(.rettime))) == $ends and
				($kept | map(select(.fields.arguments) | .ts)) == ($ends | map(.calltime) | sort)' all
		done
	done
}

@test "a recording without a graph is refused, and so are flags that would choose one" {
	run -1 ktrace calls -i "${CALLS%/*}/ktrace-v7.dat"
	[[ $output == *'has no function graph'* ]]
	run -2 ktrace calls -i "$CALLS" -l main
}
