#!/usr/bin/env bats
load ../support/bats
load ../support/stacks.sh

setup_file() {
	export KNOWN=$BATS_FILE_TMPDIR/known.txt FLIPPED=$BATS_FILE_TMPDIR/flipped.txt
	bash -c '. "$TOP/tests/support/stacks.sh"
		known_trace sixty thirty ten >"$KNOWN"; known_trace ten thirty sixty >"$FLIPPED"'
}

@test "functions, the tree and callers have the known counts" {
	ktrace profile -i "$KNOWN" --tree --callers --format json >out
	jq -e '.total == 100 and (.functions[0] | .function == "burn" and .self == 95)
		and (.tree[0].children[0].children | map([.function, .total]))
			== [["sixty", 60], ["thirty", 30], ["ten", 10]]
		and (.callers[0].children | map(.total)) == [60, 30, 5]' out
}

@test "--function starts the views there, and suggests a near name" {
	ktrace profile -i "$KNOWN" --callers --function thirty --format json >out
	jq -e '.callers | length == 1 and .[0].total == 30 and .[0].children[0].function == "main"' out
	run -2 ktrace profile -i "$KNOWN" --tree --function thrity
	[[ $output == *"did you mean 'thirty'"* ]]
}

@test "folded stacks and the terminal get hostile names as text" {
	run -0 ktrace profile -i "$KNOWN" -o out.folded
	[[ $output == *'\x1b[2J\xff;=cmd'* ]]
	grep -Fx 'demo;main;sixty;burn 60' out.folded
	grep -Fx 'demo;main;ten;\x1b[2J\xff:=cmd 1' out.folded
}

@test "report makes the same files" {
	ktrace profile -i "$KNOWN" -o profile.svg
	ktrace report -i "$KNOWN" -o report.svg
	cmp profile.svg report.svg
}

@test "--diff gives each function's change" {
	ktrace profile -i "$FLIPPED" --diff "$KNOWN" --sort total --format json -o out.folded >out
	jq -e '.functions[:2] | map([.function, .total_change]) == [["ten", 50], ["sixty", -50]]' out
	grep -Fx 'demo;main;sixty;burn 60 5' out.folded
}

@test "mistakes are named before anything runs" {
	run -2 ktrace profile -o out.png -- touch ran
	[[ $output == *".svg, .html, .folded, .pb.gz or .dat"* ]]
	run -2 ktrace profile --wall --off-cpu -- touch ran
	run -2 ktrace profile -e page-faults -e sched:sched_switch -- touch ran
	run -2 ktrace profile -i "$KNOWN" -- touch ran
	[[ ! -e ran ]]
}

@test "a trace that lacks what is asked for says how to record it" {
	run -1 ktrace profile -i "$KNOWN" --wall
	[[ $output == *"ktrace profile --wall"* ]]
	head -n1 "$KNOWN" >bare.txt
	run -1 ktrace profile -i bare.txt -o out.svg
	[[ $output == *"has no stacks"* && ! -e out.svg ]]
}

# stacks_of JSON: each sample's stack in the Trace Events, as a folded line has it.
stacks_of() {
	jq -r '[.traceEvents[] | select(.name == "ProfileChunk")] | group_by(.id)[] | map(.args.data.cpuProfile) |
		INDEX(.[].nodes[]; .id) as $nodes | .[].samples[] |
		[$nodes[tostring] | recurse($nodes[.parent // empty | tostring]) | .callFrame.functionName] |
		reverse[1:] | join(";")' "$1"
}

@test "the Perfetto export has each sample with its stack, and stacks of events as instants" {
	ktrace report --format perfetto "$FIXTURES/0.1.0/profile.dat" >out
	ktrace report "$FIXTURES/0.1.0/profile.dat" --format json --sql 'select stack from samples' |
		jq -r '.. | .stack? // empty' | sort >ours
	[ -s ours ]
	stacks_of out | sort | cmp - ours
	jq -e '.traceEvents | [(.[] | select(.name == "sample").ts | floor)] as $times | (.[0] | has("cat")) and
		([foreach (.[].args.data.timeDeltas[]?) as $delta (first(.[].args.data.startTime // empty); . + $delta)] |
		$times - . == [])' out

	ktrace report --format perfetto "$FIXTURES/text/perf-chains.txt" >out
	[ "$(stacks_of out | grep -cvxF '(idle)')" = "$(ktrace profile -i "$FIXTURES/text/perf-chains.txt" --format json | jq .samples)" ]
	[ "$(stacks_of out | tail -1)" = '(idle)' ]

	stacked_event 5.0 burn main >trace.txt
	ktrace report --format perfetto trace.txt >out
	[ "$(jq -c '[.traceEvents[] | select(.ph == "i") | [.name, .args.frames]]' out)" = '[["kfree",null],["stack",["burn","main"]]]' ]
}
