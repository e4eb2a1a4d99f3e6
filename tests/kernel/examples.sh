# shellcheck shell=bash disable=SC2016
# quick run: 6.12
# SystemTap's examples, as Debian installs them, print the right values for a known workload.
# Several attach to one stopped `chores` at a time; --scoped keeps them from tracing each other.

EXAMPLES=/usr/share/systemtap/examples

# hold JOB...: starts the workload on the disk, stopped, as $held.
hold() {
	[[ -d $EXAMPLES ]] || skip "systemtap-doc is not installed"
	folder=$(mktemp -d -p /mnt/disk) tracers=()
	: >"$folder/data"
	read -r major minor inode < <(stat -c '%Hd %Ld %i' "$folder/data")
	env -C "$folder" chores stop "$@" &
	held=$!
	eventually grep -q '^State:.T' "/proc/$held/status"
}

# attach PATH ARG...: runs that example on the workload, into a file named after it.
attach() {
	local name=${1##*/}
	ktrace run --scoped -b 1M -x "$held" "$EXAMPLES/$1.stp" "${@:2}" >"$name" 2>>err &
	tracers+=($!)
}

release() {
	local tracer
	for tracer in "${tracers[@]}"; do eventually tracing_or_gone "$tracer"; done
	kill -CONT "$held"
	wait "$held"
}

finish() {
	local tracer
	kill -INT "${tracers[@]}" 2>/dev/null || true
	for tracer in "${tracers[@]}"; do wait "$tracer" || fail "an example ended with status $?"; done
	rm -rf "$folder"
}

test_iotime_and_strace_trace_the_whole_machine() {
	[[ -d $EXAMPLES ]] || skip "systemtap-doc is not installed"
	run_ok ktrace run "$EXAMPLES/io/iotime.stp" -c 'chores files'
	assert_count out '\(chores\) access "data" read: 0 write: 40960$' 1
	assert_count out '\(chores\) access "data" read: 40960 write: 0$' 1
	assert_count out '\(chores\) iotime "data" time: [1-9]' 2

	run_ok ktrace run "$EXAMPLES/process/strace.stp" -c 'chores files calls'
	assert_count out ' getppid\(\) = [0-9]+$' 100
	assert_count out ' open(at)?\((AT_FDCWD, )?"absent", O_RDONLY\) = -2 \(ENOENT\)$' 3
	assert_count out ' write\(3, 0x[0-9a-f]+, 4096\) = 4096$' 10
	assert_has out ' openat\(AT_FDCWD, "data", O_WRONLY\|O_CREAT, 0644\) = 3$'
}

test_examples_about_files() {
	local opens=4
	hold files
	attach io/inodewatch "$major" "$minor" "$inode"
	attach io/inodewatch2 "$major" "$minor" "$inode"
	attach io/iodevstats
	attach io/iostats
	attach io/traceio2 $((major << 8 | minor))
	# iostats and these two probe only open(), which arm64 lacks.
	[[ $HOSTTYPE != aarch64 ]] || opens=0
	((!opens)) || attach lwtools/opensnoop-nd
	((!opens)) || attach general/regex 'bsen'
	attach profiling/errno
	attach general/para-callgraph 'kernel.function("vfs_write")'
	attach profiling/functioncallcount 'vfs_[rw][er][ai][dt]*'
	release
	finish
	assert_count inodewatch "^chores\($held\) vfs_(read|write) 0x[0-9a-f]+/$inode\$" 20
	assert_has inodewatch2 "^chores\($held\) notify_change 0x[0-9a-f]+/$inode 100640 0\$"
	assert_has iodevstats "^ *chores +$major, *$minor +10 +40 +4096 +10 +40 +4096\$"
	assert_has iostats "^ *chores +$opens +10 +40 +4096 +10 +40 +4096\$"
	assert_count traceio2 "^chores\($held\) vfs_(read|write) " 20
	((!opens)) || assert_count opensnoop-nd "^ *0 +$held +chores +-2 +absent\$" 3
	((!opens)) || assert_count regex '^opened "absent"$' 3
	assert_has errno "^ *$held +open(at)? +chores +ENOENT +3\$"
	assert_count para-callgraph "chores\($held\):->vfs_write file=0x[0-9a-f]+ buf=0x[0-9a-f]+ count=0x1000 " 10
	assert_count para-callgraph "chores\($held\):<-vfs_write return=0x1000\$" 10
	assert_count functioncallcount '^vfs_(read|write) 10$' 2
}

test_examples_about_processes_and_signals() {
	hold children signals
	attach process/forktracker
	attach process/spawn_seeker
	attach process/wait4time
	# This one reads a member of struct module that Linux 7.3 no longer has.
	kernel_is 7.3 || attach process/procmod_watcher
	attach lwtools/execsnoop-nd
	attach process/sig_by_pid
	attach process/sig_by_proc
	attach process/sigkill
	attach process/sigmon SIGUSR1
	attach lwtools/killsnoop-nd
	release
	finish
	assert_count forktracker "chores \($held:$held\) created [0-9]+:[0-9]+\$" 4
	assert_count forktracker 'chores \([0-9]+\) is exec.ing "/bin/true"$' 1
	assert_has spawn_seeker '^ *chores +4 \(100%\)$'
	assert_count wait4time "^[0-9]+ $held \(chores\) wait4: [0-9]+ [1-9][0-9]*\$" 4
	kernel_is 7.3 || assert_has procmod_watcher 'EXEC: .* chores: file "/bin/true", \["true", "one"\]'
	assert_has execsnoop-nd " 0 +$held +[0-9]+ +true "
	assert_count killsnoop-nd "^$held +chores +10 +$held " 5
	kernel_has tracepoint-args || return 0 # with a target, signal.send needs those for sig_pid
	assert_has sig_by_pid "^$held +chores +$held +chores +SIGUSR1 +5 *\$"
	assert_has sig_by_proc '^chores +chores +SIGUSR1 +5 *$'
	assert_count sigkill '^SIGKILL was sent to chores \(pid:[0-9]+\) by chores uid:0$' 1
	assert_count sigmon "^$held +chores +$held +chores +10 +SIGUSR1" 5
}

test_examples_about_calls_sleeps_faults_and_sockets() {
	ip link set lo up
	hold calls sleeps faults net
	attach lwtools/syscallbypid-nd
	attach process/sleeptime
	attach process/futexes
	attach memory/pfaults
	attach network/tcp_connections
	attach lwtools/accept2close-nd
	attach general/func_time_stats syscall.getppid
	attach general/eventcount syscall.getppid syscall.sendto -G period=0
	attach general/callgraph 'kernel.function("udp_sendmsg")'
	ktrace run "$EXAMPLES/general/sizeof.stp" list_head >sizeof
	release
	finish
	assert_has syscallbypid-nd "^$held +chores +getppid +100\$"
	assert_between "$(awk '/ nanosleep: / {print $NF}' sleeptime)" 20000 60000000 "the sleep"
	assert_has futexes "^chores\[$held\] lock 0x[0-9a-f]+ contended 2 times, [0-9]{5,} avg us\$"
	assert_count pfaults ":$held:(85899[3-9]|8590[01].)[0-9]{4}d?:w:minor:[0-9]+\$" 50
	assert_has tcp_connections "^ *0 +chores +$held +40404 +127.0.0.1\$"
	assert_count accept2close-nd " $held +chores +6 +[0-9]+ ms\$" 1
	assert_has func_time_stats 'count:100 '
	assert_has eventcount "^chores\($held\) +100 .* syscall.getppid"
	assert_count callgraph ':->udp_sendmsg$' 4
	assert_has sizeof 'list_head.* 16$'
}
