# shellcheck shell=bash
# shellcheck source=tests/support/stacks.sh
. "$TOP/tests/support/stacks.sh"

test_a_known_split_in_c_live_and_after_the_program_is_gone() {
	check_stacks_of_c
	assert_split out
	assert_share out main 99 100
}

test_a_known_split_in_rust() {
	check_split_of_rust
	assert_share out shares_rust::main 99 100
}

test_threads_children_signal_handlers_cxx_and_deep_stacks() {
	check_threads_children_and_signals
}

test_jit_code_is_named_and_unwound() {
	check_jit_names
}

test_a_sleep_and_a_lock_wait_and_each_threads_lifetime() {
	check_waits_and_wall_time
}

test_stacks_at_entry_and_return_probes() {
	check_stacks_at_probes
}

test_debug_files_and_debug_frame() {
	need cc objcopy
	cc -D_GNU_SOURCE -pthread -O2 -g -fno-asynchronous-unwind-tables -Wl,--build-id=none -o program \
		"$TOP/tests/workloads/shares.c"
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	run_ok ktrace profile -o out.folded -- ./program plain 200
	assert_has out.folded ';main;sixty;burn;churn'
	echo >>program.debug
	run_ok ktrace profile -o out.folded -- ./program plain 200
	assert_lacks out.folded 'burn'
	assert_has out.folded ';\[program\]'
}

test_two_programs_at_one_path_keep_their_own_names() {
	# shellcheck disable=SC2016
	run_ok ktrace profile -o out.folded -o out.dat -- sh -c \
		'cp "$0/shares" p; ./p plain 600; sleep 1; cp "$0/shares_cxx" p; ./p 300' "$WORKLOADS"
	assert_has out.folded '^p;.*;main;sixty;burn'
	assert_has out.folded '^p;.*;main;.*::grind'
	run_ok ktrace profile -i out.dat -o again.folded
	cmp out.folded again.folded
}

test_a_counter_and_the_commands_status() {
	run ktrace profile -e page-faults --format json -- sh -c 'exit 3'
	assert_status 3
	assert_json out '.unit == "count" and .total == .samples and .total > 20'
}

# drive FILE: leaves in `page` what the browser saw.
drive() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --allow-file-access-from-files)
	((EUID)) || flags+=(--no-sandbox)
	chromium "${flags[@]}" --user-data-dir="$PWD/browser" --dump-dom \
		"file://$TOP/tests/support/flame-driver.html#file://$PWD/$1" >page 2>browser.log
	assert_lacks page '^(error|wrong)'
	assert_has page '^start: sixty 60 thirty 30 ten 10$'
	assert_has page '^zoom: sixty 0 thirty 100 ten 0$'
	assert_has page '^reset: sixty 60 thirty 30 ten 10$'
	assert_has page '^search thirty\|\^ten: 40.0% matched in 2$'
	assert_has page '^search pwned\(: 1.0% matched in 1$'
	assert_has page '^search absent: 0.0% matched in 0$'
	assert_has page '^frame %3C%2Fscript%3E%3Cscript%3Epwned%3D1%3C%2Fscript%3E$'
	assert_has page '^frame %5Cx1b%5B2J%5Cxff%3B%3Dcmd$'
	assert_has page '^injected: false$'
}

test_zoom_search_and_selection_in_a_browser() {
	need chromium
	known_trace sixty thirty ten | sed '/ 5\.9.0000: /s/demo-7/demo-8/' >trace.txt
	run_ok ktrace profile -i trace.txt -o flame.svg -o flame.html
	drive flame.svg
	drive flame.html
	assert_has page '^selection: sixty 100 thirty 0 ten 0$'
	assert_has page '^whole: sixty 60 thirty 30 ten 10$'
	assert_has page '^one lane is 0\.49.* s to 0\.69.* s of demo \(7\): 20$'
	assert_has page '^one lane: sixty 50 thirty 50 ten 0$'
	assert_has page '^both lanes is .* of 2 threads: 20$'
	assert_has page '^both lanes: sixty 0 thirty 50 ten 50$'
	assert_has page '^callers: Self weight, and callers: burn 95@1 '
	assert_has page '^callers in a lane: sixty 0 thirty 0 ten 10$'
	assert_has page '^back: Flame graph: .* sixty 60@3 thirty 30@3 main 100@2$'
	assert_has page '^zoomed: Callers of thirty: burn 0@NaN sixty 0@NaN thirty 100@1 main 100@2$'
}

test_pprof_reads_the_profile() {
	need go
	known_trace sixty thirty ten >trace.txt
	run_ok ktrace profile -i trace.txt -o out.pb.gz
	HOME=$PWD run_ok go tool pprof -top out.pb.gz
	assert_has out '^ +95 +95.00% .* burn$'
	assert_has out ' 60 +60.00% +sixty$'
	assert_has out ' 100 +100% +main$'
}
