#!/usr/bin/env bats
# What the reports make of thread states, nested calls and system calls, on traces worked by hand.

load ../support/bats

# Times are in microseconds.
line() {
	printf 't%d-%d [%03d] d..2. 1.%06d: %s\n' "$1" "$1" "$2" "$3" "$4"
}

# CPU TIME PREV STATE NEXT
switch() {
	line "$3" "$1" "$2" "sched_switch: prev_comm=t$3 prev_pid=$3 prev_prio=120 prev_state=$4 ==> next_comm=t$5 next_pid=$5 next_prio=120"
}

enter() {
	line "$1" 0 "$2" "sys_enter: NR $3 (0, 0, 0, 0, 0, 0)"
}

leave() {
	line "$1" 0 "$2" "sys_exit: NR $3 = $4"
}

view() {
	ktrace report --view "$1" --format json trace.txt | jq -c "$2"
}

slices() {
	ktrace report --format perfetto "$@" trace.txt |
		jq -c '[.traceEvents[]|select(.ph=="X")|[.name,.ts-1e6,.dur]]'
}

folded() {
	ktrace "$@" -o out.folded >/dev/null
	sort out.folded | paste -sd,
}

@test "a task whose switches are missing gets no run time" {
	{ switch 0 0 0 R 7; switch 0 100 7 S 8; switch 0 900 0 R 7; switch 0 950 7 S 0; } >trace.txt
	[ "$(view sched '[.tasks[]|[.tid,.run_ns]]')" = '[[7,150000]]' ]
	[ "$(slices)" = '[["t7",0,100],["[unknown]",100,800],["t7",900,50]]' ]
	[ "$(slices -F 'sched_switch: next_pid == 8')" = '[["t7",0,100],["[unknown]",100,800]]' ]
	ktrace report --view sched trace.txt | grep -q 'lacks some'
}

@test "a loss ends the run on its CPU, and no other" {
	{
		switch 0 0 0 R 7
		switch 1 10 0 R 8
		line 7 0 40 'sched_waking: comm=t9 pid=9 prio=120 target_cpu=000'
		echo 'CPU:0 [LOST 5 EVENTS]'
		switch 0 500 7 S 9
		switch 1 600 8 S 0
		switch 0 700 9 S 0
	} >trace.txt
	[ "$(view sched '[.tasks[]|[.tid,.run_ns,.wait_ns]]')" = \
		'[[8,590000,0],[9,200000,null],[7,40000,null]]' ]
	[ "$(slices)" = '[["t7",0,40],["t8",10,590],["[unknown]",40,460],["t9",500,200]]' ]
}

@test "a loss closes open system calls and markers" {
	{
		enter 7 0 0
		leave 7 10 0 1
		enter 7 20 0
		line 8 0 30 'tracing_mark_write: B|8|draw'
		echo 'CPU:0 [LOST 5 EVENTS]'
		leave 7 900 0 1
		line 8 0 950 'tracing_mark_write: E'
	} >trace.txt
	[ "$(slices | jq -c 'map(.[1:])')" = '[[0,10],[20,10]]' ]
	[ "$(ktrace report --format perfetto trace.txt | jq -c '[.traceEvents[]|select(.ph=="E").ts]')" = \
		'[1000030]' ]
}

@test "32-bit calls do not get the names of 64-bit ones" {
	[[ $(uname -m) == x86_64 ]] || skip 'text is read with the numbers of this machine'
	{
		enter 7 0 59
		leave 7 50 11 0
		enter 7 60 20
		leave 7 62 20 7
		enter 8 70 20
		leave 8 73 20 -9
		enter 8 80 231
		line 9 0 900 'tick: n=1'
	} >trace.txt
	[ "$(view syscalls '[.syscalls[]|[.syscall,.calls,.errors,.total_ns]]')" = \
		'[["execve",1,0,50000],["writev",1,1,3000],["syscall32_20",1,0,2000],["exit_group",1,0,0]]' ]
	[ "$(slices)" = '[["execve",0,50],["syscall32_20",60,2],["writev",70,3]]' ]
	[ "$(slices -F 'sys_enter: id == 20' -F 'sys_exit: id == 20')" = \
		'[["syscall32_20",60,2],["writev",70,3]]' ]
}

@test "a call that the table lacks keeps its name" {
	{ line 7 0 0 'sys_future(fd: 1)'; line 7 0 5 'sys_future -> 0x0'; } >trace.txt
	[ "$(view syscalls '[.syscalls[]|[.syscall,.calls,.total_ns]]')" = '[["future",1,5000]]' ]
}

@test "the view and the summary count system calls alike" {
	ktrace syscalls --summary --format json -i "$FIXTURES/syscalls.dat" |
		jq -c '[.syscalls[]|[.name,.errors,.total_ns,.max_ns]]' >summary
	ktrace report --view syscalls --format json "$FIXTURES/syscalls.dat" |
		jq -c '[.syscalls[]|select(.max_ns)|[.syscall,.errors,.total_ns,.max_ns]]' >view
	[[ $(jq length view) -gt 3 ]]
	cmp summary view
}

@test "a function graph is a flame graph of self time" {
	local want='cat;outer 8750,cat;outer;inner 21500,sh;inner 2000' format
	[ "$(folded profile -i "$FIXTURES/graph.txt")" = "$want" ]
	[ "$(folded report "$FIXTURES/graph.txt")" = "$want" ]
	for format in svg html; do
		ktrace profile -i "$FIXTURES/graph.dat" -o "flame.$format"
		grep -q write_null "flame.$format"
	done
	ktrace profile -i "$FIXTURES/graph.dat" -o flame.pb.gz
	zgrep -qa write_null flame.pb.gz
	ktrace report "$FIXTURES/graph.dat" -o out.folded
	[ "$(awk '{ sum += $NF } END { print sum }' out.folded)" = \
		"$(ktrace report --view funcs --format json "$FIXTURES/graph.dat" |
			jq '.functions[]|select(.function=="vfs_write").total_ns')" ]
}

@test "a graph of returns alone nests" {
	cat >trace.txt <<-'END'
		# tracer: function_graph
		 1.000030 |   0)  cat-7  | + 20.000 us   |      } /* leaf */
		 1.000040 |   0)  cat-7  | + 35.000 us   |    } /* middle */
		 1.000070 |   0)  cat-7  | + 25.000 us   |    } /* other */
		 1.000100 |   0)  cat-7  | ! 100.000 us  |  } /* outer */
	END
	[ "$(folded report trace.txt)" = \
		'cat;outer 40000,cat;outer;middle 15000,cat;outer;middle;leaf 20000,cat;outer;other 25000' ]
	[ "$(slices)" = '[["leaf",10,20],["middle",5,35],["other",45,25],["outer",0,100]]' ]
}

@test "idle tasks nest apart, and a missing return shifts nothing" {
	cat >trace.txt <<-'END'
		# tracer: function_graph
		 1.000000 |   0)  <idle>-0  |               |  a() {
		 1.000001 |   1)  <idle>-0  |               |  b() {
		 1.000002 |   0)  <idle>-0  |               |    gone() {
		 1.000003 |   0)  <idle>-0  |   1.000 us    |      c();
		 1.000005 |   1)  <idle>-0  |   2.000 us    |    c();
		 1.000009 |   0)  <idle>-0  |   9.000 us    |  }
		 1.000009 |   1)  <idle>-0  |   8.000 us    |  }
	END
	[ "$(folded report trace.txt)" = \
		'<idle>;a 8000,<idle>;a;gone;c 1000,<idle>;b 6000,<idle>;b;c 2000' ]
}
