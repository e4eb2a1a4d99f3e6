# shellcheck shell=bash
# shellcheck source=tests/support/fds.sh
. "$TOP/tests/support/fds.sh"

need_paths() {
	[[ -e $TRACEFS/kprobe_events || -e $TRACEFS/syscall_user_buf_size ]] || skip "this kernel cannot give paths"
	[[ -e $TRACEFS/kprobe_events && -e /sys/kernel/btf/vmlinux ]] || export PLAIN=1
}

test_random_operations_agree_with_proc() {
	need_paths
	for seed in 1 2 3; do check_random_descriptors $seed 400; done
}

test_what_was_open_before_attaching() {
	need_paths
	check_attached_descriptors
}

test_iotime_at_attach() {
	need_paths
	check_iotime_at_attach
}

test_paths_and_globs() {
	need_paths
	check_paths_and_globs
}

test_no_stale_name_after_a_loss() {
	need_paths
	check_no_stale_name_after_a_loss
}
