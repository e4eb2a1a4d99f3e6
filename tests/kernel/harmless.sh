# shellcheck shell=bash disable=SC2154 # start_ktrace sets $ktrace_pid
# quick run: 6.12
# A run costs nobody else their memory, files or settings, and can be given up.

# in_cgroup LIMIT COMMAND...: runs it in a group whose parent has that limit.
in_cgroup() {
	local top=$PWD/cgroup
	mkdir "$top"
	mount -t cgroup2 none "$top"
	echo +memory >"$top/cgroup.subtree_control"
	mkdir -p "$top/limited/inner"
	echo "$1" >"$top/limited/memory.max"
	run bash -c "echo 0 >$top/limited/inner/cgroup.procs && exec \"\$@\"" - "${@:2}"
	rmdir "$top/limited/inner" "$top/limited"
	umount "$top"
	rmdir "$top"
}

test_buffers_shrink_to_what_the_machine_has() {
	run_ok ktrace profile -b 2G -e sys_enter_getppid --format json -- counted getppid 50
	assert_has err 'buffers of .* too much of .* this machine has left; using [0-9.]+ MiB for each CPU'
	assert_json out .exact
}

test_buffers_shrink_to_what_an_ancestor_cgroup_allows() {
	in_cgroup 64M ktrace -b 128M -e sys_enter_getppid -c \
		"counted getppid 5; cat $TRACEFS/instances/*/buffer_total_size_kb >size"
	assert_status 0
	assert_has err 'this cgroup has left; using'
	assert_count out 'counted-.*getppid' 5
	assert_between "$(<size)" 1024 32768
	in_cgroup 64M ktrace -e sys_enter_getppid -- true
	assert_eq "$status $(<err)" '0 '
}

test_tables_that_cannot_fit_are_refused() {
	need_kernel hist
	in_cgroup 64M ktrace hist -e sys_enter_write --by fd --size 131072 -- touch ran
	assert_status 1
	assert_has err 'tables need about .* this cgroup has left.*--size'
	[[ ! -e ran ]]
}

test_perf_buffers_shrink_to_what_may_be_locked() {
	ulimit -l 64
	run_ok setpriv --bounding-set -ipc_lock ktrace -e sys_enter_getppid --ustack -- counted getppid 3
	assert_has err "perf's buffers have [0-9]+ KiB for each CPU, not 16.* locked"
	assert_count out 'counted-.*sys_enter_getppid' 3
}

test_outputs_are_checked_before_the_command_runs() {
	local words
	for words in 'heap -o no/a.svg' 'whatif -o no/a.html' 'profile -o /proc/a.svg' 'run iotime -o .'; do
		# shellcheck disable=SC2086
		run ktrace $words -- touch ran
		assert_status 1
		assert_has err 'cannot (create|write to) '
	done
	[[ ! -e ran ]]
}

test_a_run_that_cannot_start_displaces_nothing() {
	echo previous | tee a.dat a.svg a.txt >unrunnable
	run ktrace record -e sys_enter_getppid -o a.dat -- ./unrunnable
	assert_status 1
	run ktrace profile -o a.svg -- ./unrunnable
	assert_status 1
	run ktrace run iotime -o a.txt -- no-such-program
	assert_status 127
	assert_eq "$(echo a.*) $(sort -u a.*)" 'a.dat a.svg a.txt previous'
}

# Leaves the top level as a run does that dies with its guardian, where /run is not ours.
kill_a_graph() {
	unshare -m sh -c "mount -t tmpfs none /run &&
		exec ktrace -g ${SYS}lseek -l ${SYS}lseek --max-graph-depth 2" >out 2>err &
	ktrace_pid=$!
	eventually is_tracing "$ktrace_pid"
	pkill -KILL -P "$ktrace_pid" -x ktrace-guard
	stop_ktrace KILL
	assert_eq "$(<"$TRACEFS/max_graph_depth")" 2
}

test_reset_undoes_a_run_from_another_mount_namespace() {
	kill_a_graph
	run_ok ktrace reset
	assert_eq "$(<err)" 'ktrace: removed 1 recorder or leftover'
	assert_eq "$(<"$TRACEFS/current_tracer") $(<"$TRACEFS/max_graph_depth")" 'nop 0'
}

test_a_sweep_leaves_what_somebody_has_changed_since() {
	local found
	kill_a_graph
	echo 7 >"$TRACEFS/max_graph_depth"
	echo "${SYS}dup3" >>"$TRACEFS/set_graph_function"
	run_ok ktrace -e sys_enter_getppid -- true
	found="$(<"$TRACEFS/current_tracer") $(<"$TRACEFS/max_graph_depth")"
	found+=" $(grep -c sys_ "$TRACEFS/set_graph_function")"
	echo 0 >"$TRACEFS/max_graph_depth"
	: >"$TRACEFS/set_graph_function"
	assert_eq "$found" 'nop 7 2'
	assert_has err "left .*/max_graph_depth as it is, since somebody has changed it.* was '0'"
}

test_a_journal_of_the_first_release_is_still_read() {
	echo 'max_graph_depth 0' >/run/ktrace_rec_old
	echo 3 >"$TRACEFS/max_graph_depth"
	run_ok ktrace reset
	assert_eq "$(<"$TRACEFS/max_graph_depth")" 0
}

has_probes() {
	read -r _ <"$TRACEFS/dynamic_events"
}

# Stopping it for a while makes the set-up a slow one, without thousands of probes to remove.
test_a_long_set_up_shows_progress_and_can_be_given_up() {
	need script
	local pid
	script -qfec 'echo $$ >pid; exec ktrace -e "uprobe:libc:*" -- touch ran' out >/dev/null &
	eventually has_probes
	pid=$(<pid)
	kill -STOP "$pid"
	sleep 1
	kill -CONT "$pid" $!
	eventually grep -q 'attaching probes: [0-9,]* of [0-9],[0-9]*; Ctrl-C' out
	kill -TERM "$pid"
	status=0
	wait $! || status=$?
	assert_status 1
	assert_has out 'interrupted while attaching probes, at .*; nothing was traced'
	[[ ! -e ran ]]
}
