# shellcheck shell=bash
# Lines, locals, inlined copies and watchpoints. tests/workloads/lined.c has the values.
# shellcheck disable=SC2016 # the dollars are the scripts'
# shellcheck source=tests/support/lines.sh
. "$TOP/tests/support/lines.sh"

need_uprobes() {
	[[ -e $TRACEFS/uprobe_events ]] || skip 'this kernel has no uprobes'
}

test_each_compiler_level_and_version() {
	local build
	need_uprobes
	for build in "$WORKLOADS"/lined-c*; do check_lines_and_locals "$build"; done
}

test_lines_as_events_agree_with_gdb() {
	local late
	need_uprobes
	need gdb
	late=$(line_of LATE)
	run_ok ktrace -e "uprobe:lined-cc-O2-5:lined.c:$late(len, doubled, p->kind, total)" -- lined-cc-O2-5
	assert_count out " lined_c_$late: " 10
	grep -o 'len=.* kind=[0-9]*' out >ours
	gdb -nx -batch -ex "dprintf lined.c:$late,\"len=%d doubled=%ld kind=%d\\n\", len, doubled, p->kind" \
		-ex run lined-cc-O2-5 2>&1 | grep '^len=' >theirs || skip 'gdb cannot run a program here'
	assert_eq "$(<ours)" "$(<theirs)"
}

test_lines_at_one_address_come_in_order() {
	local loop
	need_uprobes
	loop=$(line_of LOOP)
	run_ok ktrace -e "uprobe:parse:$((loop - 1))-$loop" -- lined-cc-O2-5
	assert_eq "$(grep -o 'lined_c_[0-9]*' out | head -2 | paste -sd' ')" "lined_c_$((loop - 1)) lined_c_$loop"
}

test_labels_lists_and_replay() {
	local program=lined-cc-O0-4
	need_uprobes
	cat >label.kt <<-'END'
		probe process.function("parse").label("odd") { if ($len == 3) println("odd ", $$locals) }
		probe process.function("scale") { if ($by == 3) println("n ", $n) }
	END
	run_ok ktrace run label.kt -- $program
	assert_has out '^odd calls=0x4 doubled=0x6 early=0x[0-9a-f]+$'
	run_ok ktrace record --script label.kt -- $program
	run_ok ktrace run label.kt -i trace.dat
	assert_has out '^odd calls=0x4 doubled=0x6 '
	assert_values n '0 2 4 6 8'
}

test_latency_leaves_inlined_calls_out_and_says_so() {
	local program=lined-cc-O2-5
	need_uprobes
	run_ok ktrace hist --latency -e uprobe:note --format json -- $program
	assert_json out '[.doubts[].kind] == ["inlined"]'
	run_ok ktrace run -e 'probe process.function("note") { println("in ", $n) }
		probe process.function("note").return { println("out 1") }' -- $program
	assert_values in 77
	assert_values out 1
	run ktrace -e uretprobe:scale -- $program
	assert_status 2
	assert_has err 'scale is inlined wherever it is used, so it has no return'
}

test_what_cannot_be_read_says_where_it_can() {
	need_uprobes
	run ktrace -e "uprobe:lined.c:$(line_of LATE)(early)" -- lined-cc-O2-5
	assert_status 2
	assert_has err "'early' of parse was optimised out at lined.c:$(line_of LATE); it can be read at line"
	run ktrace -e "uprobe:lined.c:$(line_of LATE)(i)" -- lined-cc-O0-4
	assert_has err "no variable 'i' here; it can be read at lines? [-0-9, ]*$(line_of LOOP)"
	run ktrace run -e 'probe process.function("parse") { println(@var("total", "libc")) }' -- lined-cc-O0-4
	assert_has err 'cannot reach the variables of libc'
	run ktrace -e uprobe:lined.c:9 -- lined-cc-O0-4
	assert_has err 'line 9 of lined.c has no code of its own; near it, these have: '
}

test_with_a_debug_file_and_with_none() {
	local program=./app
	need_uprobes
	need objcopy
	objcopy --only-keep-debug "$WORKLOADS"/lined-cc-O2-5 app.debug
	objcopy --strip-debug --add-gnu-debuglink=app.debug "$WORKLOADS"/lined-cc-O2-5 app
	check_lines_and_locals $program
	rm app.debug
	run_ok ktrace run -e 'probe process("./ap*").function("parse@lined.c") { println("locals ", $$locals) }' -- $program
	assert_values locals '? ? ? ? ? ? ? ? ? ?'
	assert_has err 'there is no DWARF to say what the locals are'
	run ktrace -e uprobe:lined.c:46 -- $program
	assert_status 2
	assert_has err 'needs DWARF'
}

test_list_shows_the_lines() {
	run_ok ktrace list "$WORKLOADS"/lined-cc-O0-4 parse --lines --format json
	assert_json out '.lines[] | select(.source | test("LOOP")) | .places == 1 and .variables == "p len calls doubled early i word"'
	assert_json out '.lines[] | select(.source | test("static int calls")) | .places == 0'
}

test_watchpoints() {
	run ktrace -e watch:total -- lined-cc-O0-4
	! grep -qE 'lacks it|random addresses for' err || skip "$(<err)"
	check_watched_variable
}
