#!/usr/bin/env bats
load ../support/bats

# gives JQ-PROGRAM EXPECTED REPORT-ARGUMENTS...
gives() {
	local got
	got=$(ktrace report --format json "${@:3}" | jq -sc "$1")
	[ "$got" = "$2" ] || { echo "${*:3}: got $got, expected $2"; return 1; }
}

selects() {
	gives length "$1" "${@:2}" "$FIXTURES/lines.txt"
}

@test "every layout of the leading columns gives the same event" {
	while IFS= read -r head; do
		echo "$head e: x=1" >t
		gives '.[0]|[.comm,.tid,.cpu,.ts,.fields.x]' '["a b-c",7,2,1500000000,1]' t
	done <<-'EOF'
		a b-c-7 [002] 1.500000:
		a b-c-7 (-----) [002] d..h1.. 1.500000000:
		a b-c-7     (    5) [002] .... 1500000000:
		a b-c-7       2d..1. 1500000us+:
		inst:            a b-c-7 [002] 1.500000: (+12)
	EOF
}

@test "filters select by event, field, task and time" {
	selects 1 -F 'sched_switch: prev_state == 1'
	selects 1 -F 'sched:sched_switch: prev_state = D'
	selects 1 -F 'sched/sched_sw.*: next_comm == "a-b [1]"'
	selects 5 -F sched
	selects 1 -F sched -v -F sched_waking -F 'prev_pid == 10'
	selects 1 -F 'fd == 26 && count == 16'
	selects 1 -F 'sys_exit_*: ret < 0'
	selects 1 -F 'function == flush'
	selects 2 -F print
	selects 5 --comm 'Web*'
	selects 1 --cpu 1-3
	selects 2 --from 100.000110 --to +130us
}

@test "an event may run over lines, and its task is the one on its line" {
	printf '%s\n' 'ls-7 [000] 1.0: 9p_protocol_dump: clnt 1' '15 00 6e' \
		'ls-7 [000] 2.0: sched_switch: sh:7 [120] S ==> b:8 [120]' >t
	run -0 ktrace report --format json -F 'COMM == ls' t
	[ "${#lines[@]}" = 2 ]
}

@test "a filter that text cannot satisfy is a mistake" {
	run -2 ktrace report -F 'sched_switch: next_pdi == 1' "$FIXTURES/lines.txt"
	[[ $output == *"did you mean 'next_pid'"* ]]
	run -2 ktrace report -F sched_swich "$FIXTURES/lines.txt"
	[[ $output == *"did you mean 'sched_switch'"* ]]
}

@test "saved and pasted text reads as the clean file, and the rest is counted" {
	ktrace report --format json "$FIXTURES/lines.txt" >clean
	{ printf '\357\273\277me@host:~$ cat trace\n'; cat "$FIXTURES/lines.txt"; } | sed 's/$/\r/' >t
	ktrace report --format json t 2>warning | cmp - clean
	grep -q '1 line was not understood' warning
	echo hello >t
	run -1 ktrace report t
	printf 'CPU:1 [LOST 5 EVENTS]\nCPU:0 [EVENTS DROPPED]\n' | cat "$FIXTURES/lines.txt" - >t
	gives '.[0]|[.events,.duration_ns,.lost,.gaps]' '[14,900000,5,1]' --summary t
}

@test "text that is cut short says where" {
	head -c -1 "$FIXTURES/lines.txt" >t
	run -0 ktrace report t
	for cut in 60 150; do
		head -c -$cut "$FIXTURES/lines.txt" >t
		run -1 ktrace report t
		[[ $output == *"cut short at byte $(wc -c <t), in the middle of line 18"* ]]
	done
}

@test "ktrace's stack lines and trace-cmd's function names are understood" {
	printf '%b\n' 'a-1 [000] 1.0: hrtimer_start: function=tick/0x0 expires=5' \
		'a-1 [000] 1.0: stack: <stack trace>' '\t=> main+0x5d (libc.so.6) at f.c:144' >t
	gives '[.[0].stacks[].count]' '[1]' -F 'function == tick' --view stacks t
}

@test "views give the times between the lines" {
	local t=$FIXTURES/lines.txt
	gives '[.[0].tasks[]|[.tid,.run_ns,.wait_ns,.preempted,.wakeup_max_ns]]' \
		'[[20,500000,0,1,null],[10,400000,300000,0,300000]]' --view sched "$t"
	gives '[.[0].syscalls[]|[.syscall,.calls,.errors,.total_ns]]' '[["read",1,1,200000]]' \
		--view syscalls "$t"
	gives '[.[0].devices[]|[.device,.operation,.bytes,.total_ns]]' \
		'[["8:16","write",4096,400000]]' --view io "$t"
	gives '[.[0].interrupts[]|[.name,.total_ns]]' '[["virtio0",20000]]' --view irq "$t"
	gives '[.[0].stacks[]|[.event,.detail]]' '[["sched_waking",["try_to_wake_up","pipe_read"]]]' \
		--view stacks "$t"
	gives '[.[0].rows[]|[.prev_pid,.count,.sum]]' '[[10,2,20],[20,1,10]]' \
		-F sched_switch --by prev_pid --sum next_pid "$t"
}

@test "a function graph gives calls, self time and tasks" {
	gives '[.[0].functions[]|[.function,.calls,.total_ns,.self_ns]]' \
		'[["outer",1,30250,8750],["inner",3,23500,23500]]' --view funcs "$FIXTURES/graph.txt"
	gives '[.[].tid]' '[7,7,7,8]' -F funcgraph_exit "$FIXTURES/graph.txt"
	tr '\n' '\r' <"$FIXTURES/graph.txt" >"$BATS_TEST_TMPDIR/cr.txt"
	gives '[.[].comm]|first' '"cat"' -F funcgraph_exit "$BATS_TEST_TMPDIR/cr.txt"
}

@test "Perfetto output has slices and names" {
	ktrace report --format perfetto "$FIXTURES/lines.txt" >out
	[ "$(jq -c '[.traceEvents[]|select(.ph=="X")|[.name,.dur]]' out)" = \
		'[["read",200],["a-b [1]",500],["Web Content",400]]' ]
	[ "$(jq -c '[.traceEvents[]|select(.ph=="B")|.name]' out)" = '["virtio0","draw"]' ]
	[ "$(jq -c '[.traceEvents[]|select(.name=="process_name")|.args.name]|sort' out)" = \
		'["CPUs","Web Content","a-b [1]"]' ]
}
