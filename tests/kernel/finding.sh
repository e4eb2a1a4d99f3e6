# shellcheck shell=bash
# ktrace list and ktrace doctor.

test_list_searches_every_kind() {
	run_ok ktrace list sched_waking
	assert_has out '^sched:sched_waking +char comm\[16\], pid_t pid, int prio, (int success, )?int target_cpu$'
	run_ok ktrace list --format json -f -t 'function*'
	assert_json out 'any(.tracers[]; .tracer == "function_graph")'
	run_ok ktrace list 'kprobe:ext4:ext4_file_open'
	assert_has out '^ext4_file_open +ext4 '
	[[ ! -e /sys/kernel/btf/ext4 ]] ||
		assert_has out 'ext4 +int ext4_file_open\(struct inode \*inode, struct file \*filp\)$'
	run ktrace list sched:sched_swich
	assert_status 1
	assert_has err "'sched:sched_switch'"
}

test_list_probe_point() {
	run_ok ktrace list 'kernel.function("vfs_read")'
	# shellcheck disable=SC2016
	assert_has out 'kernel.function\("vfs_read"\) .*\$file:struct file ?\* .*\$count:size_t'
}

status_of() {
	jq -r "[.checks[] | select(.check == \"$1\")][0].status" out
}

test_doctor_knows_this_kernel() {
	local feature expected=
	for feature in hist tprobes entry-args; do
		if kernel_has $feature; then expected+='"ok", '; else expected+='"no", '; fi
	done
	mkdir "$TRACEFS/instances/ktrace_4000000_000001"
	run ktrace doctor --format json
	rmdir "$TRACEFS/instances/ktrace_4000000_000001"
	assert_status 0
	assert_json out "(.checks | map({(.check): .status}) | add) as \$is | .can_trace and
		[\$is.hist, \$is.tprobes, \$is.\"entry-args\", \$is.kprobes, \$is.btf, \$is.kallsyms, \$is.leftovers] ==
		[$expected \"ok\", \"ok\", \"ok\", \"warn\"]"
}

test_doctor_without_root_or_the_first_namespace() {
	run setpriv --reuid 65534 --regid 65534 --clear-groups ktrace doctor
	assert_status 1
	assert_has out '^privilege: run ktrace with sudo'
	assert_has out '^kallsyms +no'
	run_ok unshare -pf --mount-proc ktrace doctor --format json
	assert_eq "$(status_of pid-namespace)" warn
}

# Real lockdown lasts until the next boot, so only the file that tells of it is replaced.
locked_down() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount -t tmpfs none /sys/kernel/security &&
		echo "none integrity [confidentiality]" >/sys/kernel/security/lockdown && exec "$@"' sh "$@"
}

test_lockdown_is_named() {
	run locked_down ktrace -e kprobe:vfs_read -d 1
	assert_status 1
	assert_has err 'lockdown.*Secure Boot'
	run locked_down ktrace doctor --format json
	assert_status 1
	assert_eq "$(status_of lockdown)" no
}

test_completion_of_events_and_fields() {
	run_ok ktrace complete 'ktrace -e sched:sched_swi'
	assert_has out '^sched:sched_switch\s'
	run_ok ktrace complete "ktrace -e sched:sched_switch -f 'prev_pid > 1 && next_pr"
	assert_has out '^prev_pid > 1 && next_prio\sint$'
	run_ok setpriv --reuid 65534 ktrace complete 'ktrace -e sched_swi'
	assert_has out '^sched_switch\s'
}
