#!/usr/bin/env bats
# Scripts on recordings and on text, without root.
# shellcheck disable=SC2016,SC2154
load ../support/bats

setup() {
	enter_scratch
	cat >switches.txt <<-'END'
		  make-10  [000] d..2.   5.000100: sched_switch: prev_comm=make prev_pid=10 prev_prio=120 prev_state=S ==> next_comm=cc 1 next_pid=11 next_prio=110
		  cc 1-11  [000] d..2.   5.000350: sched_wakeup: comm=make pid=10 prio=120 target_cpu=001
		  cc 1-11  [000] d..2.   5.000400: sched_switch: prev_comm=cc 1 prev_pid=11 prev_prio=110 prev_state=R ==> next_comm=make next_pid=10 next_prio=120
	END
}

on_text() {
	run --separate-stderr ktrace run -i switches.txt -e "$1"
}

@test "fields, clocks and the task are as of each line" {
	on_text 'probe kernel.trace("sched:sched_switch") {
		printf("%s/%d %d %s %d;", execname(), tid(), $prev_state, $next_comm, local_clock_us()) }'
	[ "$output" = "make/10 1 cc 1 5000100;cc 1/11 0 make 5000400;" ]
}

@test "task pointers go through aliases, locals, choices and functions" {
	on_text 'function show(t) { name = task_execname(t); return name . "=" . sprint(task_prio(t)) }
		probe scheduler.ctxswitch { t = prev_task; print(show(t), " "); t = next_task; print(show(t), " ")
			print(($prev_state ? $prev : $next)->pid, ";") }
		probe scheduler.wakeup { print("on ", task_cpu(task), ";") }'
	[ "$output" = "make=20 cc 1=10 10;on 1;cc 1=10 make=20 10;" ]
}

@test "a pointer with two origins, or with none, is refused where it is followed" {
	on_text 'probe kernel.trace("sched_switch") { if (cpu()) t = $prev else t = $next; print(t->pid) }'
	[ "$status" = 2 ]
	[[ $stderr == *"by one route"* ]]
	on_text 'probe kernel.trace("sched_switch") { t = $prev; while (n++ < 2) { print(t->pid); t = $next } }'
	[[ $stderr == *"by one route"* ]]
	on_text 'global p probe kernel.trace("sched_switch") { p = cpu() } probe end { print(kernel_string(p)) }'
	[[ $stderr == *"keep_string()"* ]]
}

@test "what a recording lacks is named, with the way to record it" {
	on_text 'probe kernel.trace("sched_switch") { print($next->mm) }'
	[ "$status" = 2 ]
	[[ $stderr == *'lacks $next->mm'*"record --script"* ]]
	on_text 'probe kernel.function("vfs_read") { print(1) }'
	[[ $stderr == *"lacks this probe"* ]]
	on_text 'probe kernel.trace("sched_wakeup") { print($nope) }'
	[[ $stderr == *"has no field 'nope'"* ]]
	on_text 'probe kernel.trace("sched_wakeup") { print(@entry(tid())) }'
	[[ $stderr == *"only for .return probes"* ]]
}

@test "stopwatches, queues and indentation follow the trace's time" {
	on_text 'probe kernel.trace("sched_switch") {
			if ($prev_state) { start_stopwatch("w"); qsq_start("q"); qs_wait("q"); next }
			printf("%d %d", read_stopwatch_us("w"), qsq_utilization("q", 600))
			print("|", thread_indent(1), "|")
		}
		probe kernel.trace("sched_wakeup") { qs_run("q"); thread_indent(1) }'
	[ "$output" = "300 100|    50 cc 1(11): |" ]
}

@test "addresses and device numbers are formatted" {
	run ktrace run -e 'probe oneshot { printdln(" ", ip_ntop(0x0100007f), ip6_ntop(0, 1 << 56),
		ip6_ntop(0xb80d0120, 0x0100000000000100), ip6_ntop(0, 0x0100007fffff0000), ip6_ntop(0x80fe, 0),
		ntohs(0x5000), MAJOR(usrdev2kerndev(0x10fe05)), MINOR(usrdev2kerndev(0x10fe05))) }'
	[ "$output" = "127.0.0.1 ::1 2001:db8::1:0:0:1 ::ffff:127.0.0.1 fe80:: 80 254 261" ]
}
