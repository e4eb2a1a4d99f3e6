# shellcheck shell=bash
# Sessions in one process share libtracefs's one tracing directory.

test_sessions_come_and_go_in_one_process() {
	run_ok two_sessions
	assert_eq "$(<out)" '11 22 33 and 0 more descriptors'
	run_ok unshare -m sh -c 'umount -a -t tracefs && two_sessions && ! grep " tracefs " /proc/mounts'
	assert_eq "$(<out)" '11 22 33 and 0 more descriptors'
}
