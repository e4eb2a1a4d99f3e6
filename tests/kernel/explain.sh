# shellcheck shell=bash disable=SC2016
# quick run: 6.1
# What ktrace says that it would write to tracefs, against what strace sees a run write.

# Takes out what differs from run to run. Whether a file is truncated matters only for a list, and
# libtracefs may define a probe through the file of its kind.
normalise() {
	sed -E '/^(echo|mkdir|rmdir) /!d; s/ktrace_[0-9]+_[0-9]{6}/RUN/g; s/[ku]probe_events$/dynamic_events/
		s/(pid !=|ktrace-tid) [A-Z_0-9]+/\1 PID/g; s/(:t[0-9]+)_[0-9a-f]+=/\1_TAG=/g
		/ktrace-now/s/=[A-Z0-9]+/=SIGN/
		/_pid$/s/\b([A-Z]+_PID|[0-9]+)\b/PID/g
		/(dynamic_events|trigger|[ /]set_[a-z_]+)$/!s/ >> / > /' | uniq
}

# agrees COMMAND ARG...: leaves the writes in the file `made`. $within may wrap ktrace.
agrees() {
	local explain=("$1" --explain)
	need strace
	[[ $1 != run ]] || explain=(explain)
	run_ok "${within[@]}" ktrace "${explain[@]}" "${@:2}"
	normalise <out >explained
	run_ok strace -f -y -s 5000 -o calls --seccomp-bpf -e status=successful,failed \
		-e 'trace=/^(open|p?write|mkdir|rmdir|unlink|close$)' "${within[@]}" ktrace "$@"
	awk -f "$TOP/tests/support/writes.awk" calls | normalise >made
	diff explained made || fail "explain (<) and the run (>) differ: $*"
	assert_has made '^rmdir instances/RUN$'
}

within=()

test_events_with_filters() {
	agrees trace -e sys_enter_write -f 'count > 7' --stack -e block:block_rq_complete -b 2M -- true
	assert_has made "^echo 'count > 7' > .*/filter"
	kernel_has hist || return 0
	agrees trace -e signal:signal_generate -R hist:keys=sig -O sym-offset -d 100ms
	assert_has made 'keys=sig if .*pid != PID'
}

test_probes() {
	agrees trace -e 'p:in vfs_write n=$arg3' -e 'r:out vfs_write' -e "uprobe:$WORKLOADS/counted:main" -d 100ms
	assert_count made "^echo '[-pr][0-9]*:RUN_.* >> dynamic_events" 6
}

test_an_offloaded_script() {
	need_kernel hist
	local script='global t
		probe syscall.getppid.return { t <<< gettimeofday_ns() - @entry(gettimeofday_ns()) }
		probe kernel.trace("signal_generate") { count by execname }
		probe end { println(@count(t)) }'
	agrees run -e "$script" -- true
	assert_has made "^echo 's:synthetic/RUN_"
	agrees run -e "$script" -d 100ms
}

test_tracers() {
	agrees trace -p function -l ksys_write -n ksys_read --func-stack -d 100ms
	assert_has made "^echo 'PID PID' >> .*set_ftrace_notrace_pid"
	agrees trace -p function_graph -g ksys_write -l ksys_write --max-graph-depth 2 -- true
	assert_has made "^echo '0' > max_graph_depth"
}

test_in_a_pid_namespace() {
	within=(unshare -pf --mount-proc)
	agrees trace -e sys_enter_write -- true
	assert_has made trace_marker
}

test_a_detached_mount_stays_unseen() {
	unshare -m bash -ec 'umount -a -t tracefs
		mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
		ktrace -e kprobe:'"$SYS"'getppid -c "counted getppid 3; ls -l /proc/self/fd/ >fds" >out
		cat /proc/mounts >mounts'
	assert_count out 'counted-.*getppid' 3
	assert_lacks mounts ' tracefs '
	assert_count fds ' -> ' 4
}
