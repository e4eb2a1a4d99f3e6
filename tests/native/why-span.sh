# shellcheck shell=bash
# shellcheck source=tests/support/why-span.sh
. "$TOP/tests/support/why-span.sh"

# On a loaded machine, waiting for a CPU may truly come first.
SPAN_FLAGS=(--scoped) CAUSES='[.causes[] | select(.kind != "runnable")]'

test_a_lock_held_by_a_sleeper() {
	check_span_lock
}

test_a_chain_of_two_locks() {
	check_span_chain
}

test_a_slow_path() {
	check_span_path
}

test_a_storm_of_faults() {
	check_span_faults
}

test_a_key_pairs_probes_across_threads() {
	run_ok ktrace why --scoped --span "$WORKLOADS/planted:submit,uprobe:$WORKLOADS/planted:finish" \
		--key arg1 --slower 150ms --format json -- planted queue 100 200
	assert_json out '.spans == 100 and .slow_spans >= 2'
	assert_json out 'any(.worst[].what; test("^worker .*key [49]9$"))'
	assert_adds_up
	first_cause running slow_path
}

test_a_system_call_and_the_file_that_it_waits_on() {
	mkfifo pipe
	run_ok ktrace why --scoped --span syscall:read --slower 150ms --format json -- \
		bash -c '{ sleep 0.5; echo; } >pipe & read -r <pipe'
	assert_json out ".causes[0] | .kind == \"blocked\" and .object == \"$PWD/pipe\" and
		(.name | startswith(\"read()\"))"
	assert_json out '.causes[0].children[0] | (.task | test("^sleep")) and (.name | test("nanosleep"))'
}

test_a_recording_gives_the_same_answer_and_keeps_little_else() {
	SPAN_FLAGS+=(-o slow.dat -o slow.html)
	explain_planted lock 300
	mv out live
	run_ok ktrace why -i slow.dat --format json
	cmp live out || fail "the recording gives another answer"
	assert_has slow.html 'class=answer>.*blocked in futex'
	assert_has slow.html 'class=strip.*<i class=blocked'
	run_ok ktrace why -i slow.dat --slower 1h --format json
	assert_json out '.spans == 100 and .slow_spans == 0 and .causes == []'
	run_ok ktrace report slow.dat
	assert_between "$(grep -c ' handle: ' out)" 2 100 "hits of the probes, of 200,"
	assert_has out 'doze'
}

test_mistakes() {
	run ktrace why --scoped --span "$HANDLE,$HANDLE(arg2)" --key arg1 -- planted none 1 1
	assert_status 2
	assert_has err 'no field .?arg1'
	run ktrace why --scoped --span sched:sched_switch -- true
	assert_status 2
	assert_has err 'BEGIN,END'
	run ktrace why --scoped --span syscall:fsnyc -- true
	assert_status 2
	assert_has err 'fsync'
	run_ok ktrace why --scoped --span syscall:fsync -- true
	assert_has out '^No span of syscall:fsync'
}
