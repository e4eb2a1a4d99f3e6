# shellcheck shell=bash
# ktrace hist, on the workload edges, whose counts are known.

# Whether tables can be made in the kernel. The answers must be the same where they cannot.
OFFLOADS=$(kernel_has hist && echo true || echo false)

# both ARG...: runs it in the kernel, into `out`, and from the stream; the rows must be the same.
both() {
	KTRACE_WITHOUT=hist run_ok ktrace hist --format json "$@" -- edges
	mv out streamed
	run_ok ktrace hist --format json "$@" -- edges
	cat streamed out >both
	assert_json_lines both "map(.in_kernel) == [false, $OFFLOADS] and .[0].rows == .[1].rows"
}

test_names_are_exact_across_exec_and_may_imitate_a_table() {
	both -e syscalls:sys_enter_write -f 'fd == 9' --by comm --sum count
	assert_json out '.rows | map([.comm, .count, .sum_count]) ==
		[["exe", 20, 6194], [" } hit\n{ a: , b", 10, 3097], ["edges", 10, 3097]]'
}

test_buckets_have_the_right_edges_and_signs() {
	need_kernel 'ksys_lseek()'
	both -e 'kprobe:ksys_lseek(offset)' --dist offset
	assert_json out '.rows[0].histogram | map([.low, .count]) == [[null, 20], [0, 4], [1, 4], [2, 8],
		[2147483648, 4], [4294967296, 4], [4611686018427387904, 4]]'
}

test_a_known_sleep_is_timed_by_name() {
	run_ok ktrace hist --format json -e kprobe:do_nanosleep --latency --by comm --sort comm -- edges
	assert_json out ".in_kernel == $OFFLOADS"' and .unmatched == 0 and (.rows | map(.count)) == [1, 1, 2] and
		all(.rows[]; .histogram[0].low >= 16777216 and .mean_ns >= 20e6 and .mean_ns < 5e9)'
	run_ok ktrace hist --format json -e 'kprobe:vfs_write(count)' --latency --by count --size 128 \
		-f 'ret > 1000' --sort by_count -- edges
	assert_json out ".in_kernel == $OFFLOADS"' and (.rows | map([.by_count, .count])) == [[1023, 4], [1024, 4], [1025, 4]]'
}

test_recursive_calls_are_each_timed() {
	run_ok ktrace hist --format json -e "uprobe:$WORKLOADS/edges:descend" --latency -- edges
	assert_json out '(.in_kernel | not) and .rows[0].count == 20 and .rows[0].histogram[0].low >= 16777216'
}

test_begin_and_end_are_matched_by_field() {
	local pair=(--begin sched:sched_waking:pid --end sched:sched_switch:next_pid --by next_comm)
	run_ok ktrace hist --format json -a "${pair[@]}" -- edges
	assert_json out ".in_kernel == $OFFLOADS"' and any(.rows[]; .next_comm == "exe" and .count >= 2)'
	run_ok ktrace hist --format json "${pair[@]}" -- edges
	assert_json out 'all(.rows[]; .next_comm | test("exe|edges|hit")) and .events >= 4'
}

test_a_full_table_is_reported_and_unbounded_keys_are_streamed() {
	need_kernel hist
	run_ok ktrace hist --format json -e syscalls:sys_enter_lseek --by offset --size 128 -- counted seek 200
	assert_json out '.events == 128 and .dropped == 72'
	assert_has err 'table of 128 entries is full, and 72 events'
	run_ok ktrace hist --format json -e syscalls:sys_enter_lseek --by offset --top 1 -- counted seek 20000
	assert_json out '.events == 20000 and .rows_omitted == 19999'
}

test_intervals_add_up_and_threads_merge_by_pid() {
	run_ok ktrace hist --format json -e syscalls:sys_enter_getppid --by pid -I 20ms -- counted getppid 30000 3
	assert_json_lines out '(map(.events) | add) == 90000 and ([.[].rows[].pid] | unique | length) == 1'
}

test_call_sites_and_stacks_are_named() {
	run_ok ktrace hist -e kmem:kmalloc --by call_site --sum bytes_alloc -- edges
	assert_has out '^ *(load_elf_phdrs|alloc_bprm)\+0x[0-9a-f]+ +[0-9]+ '
	run_ok ktrace hist --format json -e kprobe:do_nanosleep --by stack -- edges
	assert_json out ".in_kernel == $OFFLOADS"' and .rows[0].count == 4 and
		(.rows[0].detail | map(sub("\\+.*"; ""))[0:2]) == ["do_nanosleep", "'"$NAP_CALLER"'"]'
}

test_a_recording_gives_call_chains() {
	run_ok ktrace record -e sched:sched_process_exec --stack -- edges
	run_ok ktrace hist --format json
	assert_json out '.events == 2 and (.chains | map([.comm, .name, .percent])) ==
		[["edges", "sched_process_exec", 50], ["exe", "sched_process_exec", 50]]'
	assert_has out "\"name\":\"$SYSCALL_ENTRY\""
}

test_mistakes_name_the_field() {
	run ktrace hist -e kmem:kmalloc --by call_sight -- true
	assert_status 2
	assert_has err "no field 'call_sight'.*call_site"
	run ktrace hist -e 'kprobe:vfs_read(count)' -f 'cuont > 1' -- true
	assert_status 2
	assert_has err "cuont.*count"
}
