# shellcheck shell=bash
# quick run: 6.1
# hist --sql: a synthetic event that libtracefs makes from a query.

SEEKS='SELECT a.offset, a.whence, b.ret, (b.TIMESTAMP - a.TIMESTAMP) AS ns FROM sys_enter_lseek AS a
	JOIN sys_exit_lseek AS b ON a.common_pid = b.common_pid'

test_counts_and_sums_the_joined_event() {
	need_kernel hist
	run_ok ktrace hist --sql "$SEEKS WHERE a.offset < 100 AND a.whence = 0;" --by ret --sum offset \
		--format json -- counted seek 1000
	assert_json out '.exact and (.rows | map([.ret, .count, .sum_offset]) == [[-9, 100, 4950]])'
	run_ok ktrace hist --sql "$SEEKS" --by offset --dist ns --format json -- counted seek 50
	assert_json out '.exact and (.in_kernel | not) and (.rows | length == 50)'
}

test_says_when_the_table_is_full() {
	need_kernel hist
	run_ok ktrace hist --size 128 --format json --sql 'SELECT a.whence FROM sys_enter_lseek AS a
		JOIN sys_enter_write AS b ON a.offset = b.count' -- counted seek 1000
	assert_json out 'any(.doubts[]; .kind == "uncounted")'
	run ktrace hist --sql 'SELECT pid FROM sched_waking' -- true
	assert_status 2
	assert_has err 'must join two events'
}
