#!/usr/bin/env bats
# why-span.dat is `ktrace why --span uprobe:planted:handle --slower 100ms -o why-span.dat
# -- planted lock 100 300`.
load ../support/bats

# line MS CPU TASK-TID EVENT: one line of ftrace's text. The flags are in $FLAGS.
line() {
	printf '%16s [%03d] %s 100.%03d000: %s\n' "$3" "$2" "${FLAGS:-d..2.}" "$1" "$4"
}

# switch MS CPU PREV-TID STATE NEXT-TID
switch() {
	line "$1" "$2" "$3" "sched_switch: prev_comm=${3%-*} prev_pid=${3#*-} prev_prio=120 prev_state=$4 ==> next_comm=${5%-*} next_pid=${5#*-} next_prio=120"
}

# wake MS CPU WAKER-TID WOKEN-TID ITS_CPU
wake() {
	line "$1" "$2" "$3" "sched_waking: comm=${4%-*} pid=${4#*-} prio=120 target_cpu=00$5"
}

# Two requests of 2 ms, and one of 100: it runs for 7, sleeps for 60 while the holder sleeps for
# 50, waits 30 behind two hogs, and takes an interrupt of 3.
requests() {
	switch 0 0 idle-0 R app-10
	switch 0 1 idle-0 R holder-11
	line 1 0 app-10 'begin: id=1'
	line 3 0 app-10 'end: id=1'
	line 4 0 app-10 'begin: id=2'
	line 6 0 app-10 'end: id=2'
	switch 9 1 holder-11 S idle-0
	line 10 0 app-10 'begin: id=3'
	switch 12 0 app-10 S hog-20
	FLAGS=d.h2. wake 62 1 idle-0 holder-11 1
	switch 62 1 idle-0 R holder-11
	wake 72 1 holder-11 app-10 0
	switch 92 0 hog-20 R piglet-21
	switch 102 0 piglet-21 S app-10
	FLAGS=d.h1. line 103 0 app-10 'irq_handler_entry: irq=24 name=eth0'
	FLAGS=d.h1. line 106 0 app-10 'irq_handler_exit: irq=24 ret=handled'
	line 110 0 app-10 'end: id=3'
	line 111 0 app-10 'begin: id=4'
	switch 200 1 holder-11 S idle-0
}

@test "a span is split exactly, and its wakers and hogs are named" {
	requests >trace.txt
	ktrace why -i trace.txt --span begin,end --slower 5ms --format json >out
	jq -e '[.spans, .slow_spans, .slow_time_ns, .exact] == [3, 1, 100e6, true]' out
	jq -e '[.causes[] | [.kind, .time_ns, .excess_ns]] == [["blocked", 60e6, 60e6],
		["runnable", 30e6, 30e6], ["running", 7e6, 5e6], ["interrupts", 3e6, 3e6]]' out
	jq -e '[.causes[0].children[] | [.task, .kind, .time_ns]] ==
		[["holder", "blocked", 50e6], ["holder", "running", 10e6]]' out
	jq -e '[.causes[1].children[] | [.task, .tid, .time_ns]] ==
		[["hog", 20, 20e6], ["piglet", 21, 10e6]]' out
	jq -e '.causes[3].name == "eth0" and any(.notes[]; test("1 still open.* 89.0 ms"))' out
	ktrace why -i trace.txt --span begin,end | head -1 | grep '^1 of 3 spans took over 2.00 ms, and spent 61%'
}

@test "a key follows a span from the thread that began it to the one that ends it" {
	{
		switch 0 0 idle-0 R front-10
		switch 0 1 back-11 S idle-0
		line 10 0 front-10 'begin: id=7'
		FLAGS=d.h1. line 11 0 front-10 'irq_handler_entry: irq=24 name=eth0'
		FLAGS=d.h1. line 31 0 front-10 'irq_handler_exit: irq=24 ret=handled'
		wake 32 0 front-10 back-11 1
		switch 35 1 idle-0 R back-11
		line 39 1 back-11 'end: request=8'
		line 40 1 back-11 'end: request=7'
	} >trace.txt
	ktrace why -i trace.txt --span begin,end --key id,request --slower 1ms --format json |
		jq -e '[.causes[] | [.kind, .time_ns]] ==
			[["interrupts", 20e6], ["running", 7e6], ["runnable", 3e6]]'
}

@test "a span that is open when events are lost is left out" {
	requests | sed '/piglet.*==> next_comm=app/i CPU:1 [LOST 5 EVENTS]' >trace.txt
	ktrace why -i trace.txt --span begin,end --slower 5ms --format json |
		jq -e '[.spans, .slow_spans, .exact] == [2, 0, false] and any(.notes[]; test("never ended"))'
}

@test "a recording has the answer" {
	ktrace why -i "$FIXTURES/why-span.dat" -o page.html | head -1 |
		grep 'of 100 spans took over 100 ms.* from take_lock.*sleeper was blocked .* from doze\.$'
	grep -q 'class=strip' page.html
	ktrace why -i "$FIXTURES/why-span.dat" --format json |
		jq -e '.causes[0] | .kind == "blocked" and (.stack | index("take_lock"))'
}

@test "mistakes" {
	requests >trace.txt
	run -2 ktrace why --slower 5ms -- true
	[[ $output == *--span* ]]
	run -2 ktrace why -i trace.txt
	[[ $output == *'give --span'* ]]
	run -2 ktrace why -i trace.txt --span begin,end --slower p100
	run -2 ktrace why -i trace.txt --span begin,end --slower soon
	run -2 ktrace why -i trace.txt --span start,stop
	run -2 ktrace why -i trace.txt --span begin,end --key name
	run -2 ktrace why -i trace.txt --span kprobe:vfs_read --key id
	run -2 ktrace why -i trace.txt --span begin,end -o again.dat
}
