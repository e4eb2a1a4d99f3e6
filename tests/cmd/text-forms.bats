#!/usr/bin/env bats
# Each form of text that kernels and perf write. The fixtures are theirs.
load ../support/bats

TEXT=$FIXTURES/text

# gives JQ-PROGRAM EXPECTED REPORT-ARGUMENTS...
gives() {
	local got
	got=$(ktrace report --format json "${@:3}" 2>warnings | jq -sc "$1")
	[ "$got" = "$2" ] || { echo "${*:3}: got $got, expected $2"; return 1; }
	! grep 'not understood' warnings
}

@test "every line of the fixtures is understood" {
	for file in "$TEXT"/*.txt; do
		gives 'length > 0 and all(.event != "raw")' true "$file"
	done
}

@test "a system call's numbers, strings and data are the fields of its record" {
	local t=$TEXT/syscalls.txt
	gives '.[1].fields' \
		'{"dfd":4294967196,"filename":94507805820528,"__filename_val":"/mnt/disk/f","flags":577,"mode":438}' "$t"
	gives '.[2].fields|del(.buf)' '{"fd":1,"__buf_val":"a, b: \"7\", c\n","count":13}' "$t"
	gives '.[3].fields|[.__oldname_val,.__newname_val,.flags,length]' \
		'["/mnt/disk/f","/mnt/disk/g, h: 1",1,7]' "$t"
	gives '.[4].fields|[.__buf_val[:7],length]' '["_apt:x:",4]' "$t"
	# shellcheck disable=SC2016
	run -0 ktrace run -i "$t" -e 'probe syscall.openat { println(filename) }'
	[[ $output == *'/etc/ld.so.cache'*'/mnt/disk/f'* ]]
}

@test "a function's arguments are fields, and no part of its name" {
	gives '[.[]|select(.event == "function").fields|[.ip,.parent_ip,.count]]' \
		'[["ksys_write","do_syscall_64",22],["vfs_write","ksys_write",22]]' "$TEXT/functions.txt"
	gives '.[-1]|[.event,.fields.ip,.fields.count]' '["func_repeats","schedule",1]' "$TEXT/functions.txt"
	gives '[.[].fields|[.func,.depth,.count,.module]][2:4]' \
		'[["rw_verify_area",2,13,null],["ext4_file_write_iter",2,null,"ext4"]]' \
		-F funcgraph_entry "$TEXT/graph.txt"
	printf '%s\n' ' 0)               |  f(a=1) { /* <-g+0x1/0x9 */' ' 0)   1.000 us    |  } /* f ret=-2 */' >t
	gives '[.[].fields|.retaddr // .retval]' '["g+0x1/0x9",-2]' t
}

@test "a dump reads the same from every kind of log, and other messages are left out" {
	gives '[.[]|.comm]|unique' '["long-task-name"]' "$TEXT/dmesg.txt"
	ktrace report --format json "$TEXT/dmesg.txt" | jq -c 'del(.fields.frames)' >clean
	ktrace report --format json --view stacks "$TEXT/dmesg.txt" >clean-stacks
	echo '[   58.000000] The log had no room left for the title' | cat "$TEXT/dmesg.txt" - >t
	gives length 4 t
	while IFS= read -r prefix; do
		prefix=${prefix%$}
		printf '%s\n' 'Oops: 0002 [#1]' 'Dumping ftrace buffer:' --------------------------------- \
			"$(<"$TEXT/dmesg.txt")" 'Kernel panic - not syncing' |
			sed -E "s/^(\[[^]]*\] | {15})//; s|^|$prefix|" >t
		ktrace report --format json t 2>warnings | jq -c 'del(.fields.frames)' | cmp - clean
		ktrace report --format json --view stacks t | cmp - clean-stacks
		[ ! -s warnings ]
	done <<-'EOF'

		<4>[   57.711078] $
		[   57.711078][  T215] $
		[Sat Dec 26 08:53:40 2026] $
		[   57.711359 <    0.000049>] $
		kern  :emerg : [   57.711359] $
		2026-12-26T08:53:40,711359+00:00 $
		0,1234,57711359,-;
		Dec 26 08:53:40 db-1 kernel: $
		Dec 26 08:53:40 db-1 kernel: [   57.711359] $
		2026-12-26T08:53:40.711359+00:00 db-1 kernel: $
		[2026-12-26 08:53:40.711] [   57.711359] $
	EOF
}

@test "a task is not mistaken for a log's prefix" {
	printf '%s\n' '<7952>-7952 [000] 1.0: e: kernel: x' '[1]-8 [000] 2.0: e: x' 'kernel-9 [000] 3.0: e: x' >t
	gives '[.[].tid]' '[7952,8,9]' t
}

@test "words that are in no field keep the whole text, and only they do" {
	printf 'a-1 [000] 1.0: %s\n' 'kvm_exit: vcpu 0 reason HLT rip 0x10' 'e: apicid 0 vec 236 (Fixed|edge)' \
		'write_msr: 830, value 10' 'e: bdi 8:0: ino=1' 'e: n=1 n=2' 'e: text=a n=1 pages' >t
	gives '[.[].fields]' '[{"vcpu":0,"reason":"HLT","rip":16},{"apicid":0,"vec":236,"text":"apicid 0 vec 236 (Fixed|edge)"},{"msr":2096,"val":16},{"ino":1,"text":"bdi 8:0: ino=1"},{"n":1,"text":"n=1 n=2"},{"text":"a","n":1,"__text":"text=a n=1 pages"}]' t
	gives length 1 -F 'text ~ "*edge*"' t
}

@test "a trace_printk's message is buf" {
	printf 'a-1 [000] 1.0: %s\n' 'widget_irq: queue full' 'widget_write: full len=5' \
		'widget_irq+0x1c/0x40 [widget]: queue full' 'sched_wakeup: comm=full pid=2 prio=1' >t
	gives '[.[].event]' '["widget_irq","widget_write","bprint"]' -F 'buf ~ "*full*"' t
}

@test "the latency tracers' lines have the fields of their records" {
	local t=$TEXT/latency-tracers.txt
	gives '[.[].fields]' '[{"seqnum":1,"context":1,"timer_latency":8720267}]' \
		-F 'timerlat: context == thread' "$t"
	gives '.[0].fields|[.runtime,.noise,.max_sample,.hw_count,.irq_count,.thread_count]' \
		'[50000,38094,14077,25,6,5]' -F 'osnoise: noise > 0' "$t"
	gives '[.[].fields|[.duration,.outer_duration,.count]]' '[[6943,7496,10],[4050,16638,9]]' -F hwlat "$t"
	gives '[.[].fields|[.name,.duration]]' '[["irq_work",76384],["swapper/0",71907]]' -F '*_noise' "$t"
	gives '[.[]|[.event,.fields.next_prio]]' '[["wakeup",49],["context_switch",49]]' "$TEXT/wakeup.txt"
}

@test "the verbose and fields options give the usual events" {
	gives '.[0]|[.comm,.tid,.cpu,.ts,.event]' '["bash",152,1,137580904000,"hrtimer_expire_entry"]' \
		-F 'common_flags == 9 && common_preempt_count == 1' "$TEXT/verbose.txt"
	gives '.[1].fields|[.__filename_val,.flags]' '["/etc/ld.so.cache",524288]' "$TEXT/verbose.txt"
	gives '[.[].fields|.next_pid // .ret]' '[26,-2]' "$TEXT/fields.txt"
}

@test "the blk tracer's two forms give the same requests" {
	local program='[.[:6][]|[.tid,.cpu,.fields.action,.fields.sector]]'
	local requests='[[294,1,"Q",266296],[294,1,"G",266296],[294,1,"P",null],[294,1,"U",null],[294,1,"D",266296],[142,1,"C",266296]]'
	gives "$program" "$requests" "$TEXT/blk.txt"
	gives "$program" "$requests" "$TEXT/blk-classic.txt"
}

@test "going by names that the kernel cut or forgot is doubted" {
	printf '%s\n' 'kworker/-5 0d... 1us : e: x=1' 'kworker/-6 0d... 2us : e: x=1' '<...>-7 0d... 3us : e: x=1' \
		'sh-8 0d... 4us : e: x=1' >t
	run -0 ktrace report --by COMM t
	[[ $output == *"names of 3 tasks, such as 'kworker/'"* ]]
	run -0 ktrace report --comm kworker/0:1 t
	[[ $output == *'names of 3 tasks'* ]]
	run -0 ktrace run -i t -e 'probe kernel.trace("e") { count by execname }'
	[[ $output == *'names of 3 tasks'* ]]
	run -0 ktrace report --by common_pid t
	[[ $output != *warning* ]]
}

@test "a cut name does not replace the whole one, but another name does" {
	printf '%s\n' '# tracer: function_graph' \
		' 0)  long-ta-7   |   |  /* sched_waking: comm=long-task-name pid=7 prio=1 */' \
		' 0)  long-ta-7   |   1.000 us |  f();' ' 0)  long-7   |   1.000 us |  f();' >t
	gives '[.[].comm]' '["long-task-name","long"]' -F funcgraph_entry t
}

@test "perf's samples have their task, period and stack, whichever columns there are" {
	local frames=$'\n\tffffffff81000010 vfs_write+0x9 ([kernel.kallsyms])\n  fs.c:3\n\t 11f8 f<void (int)>+0x2 (/bin/a (deleted))\n\t 12 [unknown] (/lib/b.so)\n'
	while IFS= read -r head; do
		echo "${head%$}$frames" >t
		gives '.[0]|[.comm,.tid]' '["pool 1-2",7]' t
		gives '[.[0].stacks[]|[.count,.detail]]' '[[1,["vfs_write","f<void (int)>","[b.so]"]]]' --view stacks t
	done <<-'EOF'
		pool 1-2     7 [001]     9.000001:       1000 cpu-clock:ppp: $
		pool 1-2     5/7     9.000001000: cycles: $
		pool 1-2     7 K      9.000001:       1000 cpu_core/cycles/P: $
		pool 1-2     7 [-01]     9.000001: $
		pool 1-2     7 $
	EOF
	gives '.[0]|[.event,.cpu,.ts,.fields.prev_pid]' '["sched:sched_switch",1,1108014452000,28782]' \
		"$TEXT/perf-tracepoint.txt"
	gives '.[0]|[.event,.fields.period,.fields.sym]' '["perf:cpu-clock",3333333,"mapping_rmap_tree_insert"]' \
		"$TEXT/perf-flat.txt"
	{ cat "$TEXT/perf-flat.txt"; echo 'xz 7 1098.0: PERF_RECORD_LOST lost 12'; } >t
	gives '.[0].lost' 12 --summary t
}

@test "a pipe that pauses does not part a sample from its frames" {
	while IFS= read -r line; do echo "$line"; sleep 0.02; done <"$TEXT/perf-chains.txt" |
		ktrace report --view stacks - >piped
	ktrace report --view stacks "$TEXT/perf-chains.txt" | cmp - piped
}

@test "a profile of perf's text weighs the samples of one counter by their periods" {
	ktrace profile -i "$TEXT/perf-chains.txt" -o out.folded
	diff - <(sed 's/_\[k\]//g' out.folded | LC_ALL=C sort) <<-'EOF'
		xz;[liblzma.so.5.4.1] 3333333
		xz;[unknown];[liblzma.so.5.4.1] 3333333
		xz;[unknown];[liblzma.so.5.4.1];asm_exc_page_fault;exc_page_fault;do_user_addr_fault 3333333
	EOF
	printf 'a 7 1.%d: %d %s: 1234 %s (/a)\n' 1 5 cycles f 2 100 faults g 3 6 cycles f >t
	run -0 ktrace profile -i t -o out.folded
	[ "$(<out.folded)" = 'a;f 11' ]
	[[ $output == *'1 sample'*'left out'* ]]
}

@test "a marker belongs to the process that it names, and later fields are no part of its name" {
	printf 'a-%d [000] 1.0: tracing_mark_write: %s\n' 1 'B|1|draw|M62' 1 'E|1|M62' 2 'C|9|q|7|M62' 3 'C|9|q|-1.5' \
		2 'S|9|a|b|31|M62|x' 3 'F|9|a|b|31' 2 'C|9|q|none' >t
	ktrace report --format perfetto t | jq -c '.traceEvents[]|select(.ph != "M")|[.ph,.pid,.name,.id2.local,.args.value // .args.more]' >out
	diff - out <<-'EOF'
		["B",1,"draw",null,"M62"]
		["E",1,"",null,null]
		["C",9,"q",null,7]
		["C",9,"q",null,-1.5]
		["b",9,"a|b","31","M62|x"]
		["e",9,"a|b","31",null]
		["i",2,"C|9|q|none",null,null]
	EOF
}
