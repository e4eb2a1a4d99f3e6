# shellcheck shell=bash
# hist and stat on this machine's kernel, which may have no hist triggers.

test_hist_gives_the_known_table() {
	run_ok ktrace hist --format json -e syscalls:sys_enter_write --by comm --dist count --top 1 -- edges
	assert_json out '.events == 40 and .rows[0].comm == "exe" and .rows[0].sum_count == 6194 and
		(.rows[0].histogram | map([.low, .count])) ==
		[[0, 2], [1, 2], [2, 4], [4, 4], [8, 2], [512, 2], [1024, 4]]'
}

test_stat_gives_the_known_counts() {
	run_ok ktrace stat --format json -e 'syscalls:sys_enter_*' -e sched:sched_process_exec -- edges
	assert_json out '.events | map({(.event): .count}) | add | .["syscalls:sys_enter_lseek"] == 48 and
		.["syscalls:sys_enter_execve"] == 1 and .["sched:sched_process_exec"] == 2'
}
