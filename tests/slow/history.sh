# shellcheck shell=bash
# A history of a recorder that is killed, or whose disk fills.

# The offsets of `counted seek` in history $1 run from 0 without a hole; prints how many there are.
unbroken() {
	run ktrace report --format json --sql 'SELECT count(*) AS n, count(DISTINCT offset) AS different,
		max(offset) + 1 AS next FROM sys_enter_lseek WHERE fd > 1000' "$1"
	assert_json out '.rows[0] | .n == .next and .n == .different'
	jq '.rows[0].n' out
}

test_a_kill_costs_the_last_moments() {
	start_ktrace record -e syscalls:sys_enter_lseek --rotate 64KiB -o h -- \
		sh -c 'counted seek 30000; touch seeks-done; sleep 20'
	eventually test -e seeks-done
	sleep 5
	stop_ktrace KILL
	eventually eval "! compgen -G '$TRACEFS/instances/ktrace_*'"
	assert_eq "$(unbroken h)" 30000
	assert_json out 'any(.doubts[]; .kind == "unfinished")'
}

test_a_full_disk_keeps_what_was_saved() {
	mkdir small
	mount -t tmpfs -o size=256k none small
	run ktrace record -b 32M -e syscalls:sys_enter_lseek --rotate 64KiB -o small/h -- counted seek 300000
	cp -r small/h .
	umount small
	assert_status 1
	assert_has err 'No space left'
	assert_between "$(unbroken h)" 10000 299999
}
