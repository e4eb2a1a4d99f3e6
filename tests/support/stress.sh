# shellcheck shell=bash
# What ktrace must survive. tests/stress runs these at full size, and tests/kernel/survives.sh small.
# They change the whole machine, so they are for the guest only.
# shellcheck disable=SC2154 # assert.sh sets $status and $ktrace_pid

# mixed_command N: sets $command to one of several kinds of run, without its target.
mixed_command() {
	case $(($1 % 8)) in
	0) command=(-e 'p:mine vfs_read' -R "$(some_trigger)" --stack) ;;
	1) command=(record -p function_graph -g ksys_write -l ksys_write --max-graph-depth 2) ;;
	2) command=(hist -e kprobe:vfs_read --latency) ;;
	3) command=(record -e sched:sched_switch -e kretprobe:vfs_write) ;;
	4) command=(syscalls -e openat) ;;
	5) command=(run -e 'probe kernel.function("vfs_write") { count by execname }
		probe syscall.getppid { println(tid()) }') ;;
	6) command=(-e "uprobe:$WORKLOADS/probed:work") ;;
	7) command=(profile --wall) ;;
	esac
}

state_is() {
	[[ $(tracefs_state) == "$1" ]]
}

lost_in() {
	local lost
	lost=$(sed -n 's/.*warning: \([0-9,]*\) events* w[a-z]* lost.*/\1/p' "$1")
	lost=${lost//,/}
	echo "${lost:-0}"
}

# memory_of PID FIELD, in KiB
memory_of() {
	local field size
	while read -r field size _; do
		[[ $field != "$2:" ]] || echo "$size"
	done <"/proc/$1/status"
}

# random_signals RUNS
random_signals() {
	local signals=(KILL INT KILL TERM HUP QUIT USR1 SEGV) clean run pid signal delay
	clean=$(tracefs_state)
	RANDOM=1
	ulimit -c 0
	for ((run = 0; run < $1; run++)); do
		mixed_command $run
		signal=${signals[RANDOM % ${#signals[@]}]}
		printf -v delay '%d.%03d' $((RANDOM % 4 / 3)) $((RANDOM % 1000))
		echo "SIG$signal after $delay s: ktrace ${command[*]}"
		# A background job starts with INT and QUIT ignored, so it needs an end of its own.
		ktrace "${command[@]}" -d 2 -- sleep 2 >out 2>err &
		pid=$!
		sleep "$delay"
		kill -"$signal" $pid 2>/dev/null || true
		status=0
		wait $pid 2>/dev/null || status=$?
		((status == 0 || status > 128)) || fail "status $status"
		eventually state_is "$clean"
	done
}

# failed_writes STRIDE COMMAND-NUMBER...: fails every STRIDEth write of each set-up in turn.
failed_writes() {
	local clean number write
	clean=$(tracefs_state)
	for number in "${@:2}"; do
		mixed_command "$number"
		for ((write = 1; ; write += $1)); do
			echo "write $write of: ktrace ${command[*]}"
			rm -f ran
			KTRACE_FAIL_WRITE=$write run ktrace "${command[@]}" -- touch ran
			state_is "$clean" || fail "tracefs changed"
			[[ -e ran ]] && break
			assert_status 1
			assert_has err 'Input/output error'
		done
		assert_status 0
	done
}

# runs_at_once RUNS: each makes and must count a number of calls of its own.
runs_at_once() {
	local i pids=() peers=()
	need trace-cmd perf
	export WAIT_FOR=$PWD/go
	trace-cmd start -B peer -e syscalls:sys_enter_getppid >/dev/null
	perf stat -x, -o perf.out -e syscalls:sys_enter_getppid -- counted getppid 77 &
	peers+=($!)
	for ((i = 0; i < $1; i++)); do
		case $((i % 3)) in
		0) command=(-e kprobe:sys_getppid) ;;
		1) command=(hist -e kprobe:sys_getppid --by comm --format csv) ;;
		2) command=(record -o "$i.dat" -e syscalls:sys_enter_getppid) ;;
		esac
		ktrace "${command[@]}" -b 256 -- counted getppid $((100 + i)) >"$i.out" &
		pids+=($!)
	done
	for i in "${pids[@]}"; do eventually pgrep -P "$i" -x counted; done
	echo >"$TRACEFS/instances/peer/trace" # starting a command calls getppid too
	touch go
	for i in "${pids[@]}" "${peers[@]}"; do wait "$i"; done
	trace-cmd show -B peer >peer.out
	rmdir "$TRACEFS/instances/peer"
	for ((i = 0; i < $1; i++)); do
		((i % 3 != 2)) || ktrace report "$i.dat" >"$i.out"
		if ((i % 3 == 1)); then
			assert_has "$i.out" "^counted,$((100 + i))\\b"
		else
			assert_count "$i.out" 'counted-.*getppid' $((100 + i))
		fi
	done
	assert_has perf.out '^77,'
	assert_count peer.out 'sys_getppid\(\)' $((77 + $1 * 100 + $1 * ($1 - 1) / 2))
}

# stalled_reader EVENTS BUFFER SPILL
stalled_reader() {
	local workload pid peak seen
	WAIT_FOR=go counted seek "$1" &
	workload=$!
	mkfifo pipe
	{ eventually test -e resume && grep -c sys_enter_lseek; } <pipe >seen &
	KTRACE_SPILL=$3 ktrace -e sys_enter_lseek -b "$2" -x $workload >pipe 2>err &
	pid=$!
	eventually is_tracing $pid
	touch go
	wait $workload
	peak=$(memory_of $pid VmHWM)
	touch resume
	wait
	seen=$(<seen)
	assert_between "$(lost_in err)" 1 "$1" "events lost"
	assert_eq $((seen + $(lost_in err))) "$1" "events seen ($seen) and lost"
	assert_between "$peak" 1 65536 "peak memory in KiB"
}

# in_order FILE: prints how many of counted's seeks it has, which must be the first ones.
in_order() {
	ktrace report -i "$1" -F 'sys_enter_lseek: COMM == counted' --format json 2>/dev/null |
		awk -F'"offset":' '/"offset"/ && $2 + 0 != n++ { bad = 1 } END { print bad ? "a gap" : n + 0 }'
}

# full_disk SIZE EVENTS: the disk fills after the first 500 events have been saved.
full_disk() {
	mkdir disk
	mount -t tmpfs -o size="$1" none disk
	echo previous >disk/trace.dat
	start_ktrace record -o disk/trace.dat -e sys_enter_lseek
	counted seek 500
	eventually has_saved disk/trace.dat 500
	cat /dev/zero >disk/filler 2>/dev/null || true
	ln -s "$WORKLOADS/counted" later
	./later seek "$2"
	kill -INT "$ktrace_pid" 2>/dev/null || true
	status=0
	wait "$ktrace_pid" || status=$?
	cp disk/trace.dat* .
	umount disk
	assert_status 1
	assert_has err 'No space left|disk is full'
	assert_eq "$(<trace.dat.old)" previous
	assert_eq "$(in_order trace.dat)" 500
}

has_saved() {
	[[ $(in_order "$1") == "$2" ]]
}

# killed_recordings RUNS: each is killed at a random moment while it is busy writing.
killed_recordings() {
	local clean run busy
	clean=$(tracefs_state)
	ln -s "$WORKLOADS/counted" later
	RANDOM=2
	for ((run = 0; run < $1; run++)); do
		echo "previous $run" >trace.dat
		start_ktrace record -e sys_enter_lseek
		counted seek 500
		eventually has_saved trace.dat 500
		./later seek 100000000 &
		busy=$!
		sleep "$((RANDOM % 2)).$((RANDOM % 10))"
		stop_ktrace KILL
		kill $busy
		eventually state_is "$clean"
		assert_eq "$(in_order trace.dat) $(<trace.dat.old)" "500 previous $run"
	done
}

# fork_storm CHILDREN: with so few pids that each is used many times.
fork_storm() {
	local pid_max
	pid_max=$(</proc/sys/kernel/pid_max)
	echo 360 >/proc/sys/kernel/pid_max
	run ktrace -e sys_enter_lseek --format json -- storm "$1"
	echo "$pid_max" >/proc/sys/kernel/pid_max
	assert_status 0
	assert_json_lines out "length == $1 and (map(.tid) | unique | length) < $1 and
		all(.comm == \"s\\(.fields.offset)\")"
}

# cpu_hotplug CYCLES: the CPU is offline at the start too.
cpu_hotplug() {
	local online=/sys/devices/system/cpu/cpu1/online cycle
	[[ -w $online ]] || skip "the second CPU cannot be taken offline"
	echo 0 >$online
	start_ktrace -e sys_enter_getppid
	for ((cycle = 0; cycle < $1; cycle++)); do
		echo 1 >$online
		taskset -c 1 counted getppid 50
		echo 0 >$online
		counted getppid 30
	done
	echo 1 >$online
	stop_ktrace INT
	assert_status 0
	assert_count out 'counted-.*\[001\].*getppid' $((50 * $1))
	assert_count out 'counted-.*\[000\].*getppid' $((30 * $1))
}

# target_in_a_pid_namespace CALLS
target_in_a_pid_namespace() {
	run_ok ktrace -e sys_enter_getppid -- unshare -pf --mount-proc counted getppid "$1" 3
	assert_count out 'counted-.*sys_enter_getppid' $((3 * $1))
	assert_lacks out 'counted-1 '
}

# The probe stays on the old file, and the new program must not be taken for it.
replaced_binary() {
	local calls
	cp "$WORKLOADS/probed" program
	run_ok ktrace -e uprobe:./program:work -- ./program
	calls=$(grep -c 'work' out)
	run_ok ktrace record -e uprobe:./program:work --ustack -c "{ until test -e started; do sleep 0.1; done
		cp $WORKLOADS/counted new; mv new program; echo; } | ./program wait | { read -r _; touch started; cat; }
		./program getppid 5"
	run_ok ktrace report --summary --format json
	assert_json out "[.by_event[] | select(.event | test(\"work\")).count] == [$calls]"
}

# few_descriptors LIMIT...: a run gives the right answer, or says what it lacks.
few_descriptors() {
	local clean limit
	clean=$(tracefs_state)
	for limit; do
		echo "with $limit descriptors"
		run prlimit --nofile="$limit" ktrace -e kprobe:sys_getppid -- counted getppid 9
		if ((status)); then
			assert_status 1
			assert_has err 'open files|descriptor'
		else
			assert_count out 'counted-.*getppid' 9
		fi
		eventually state_is "$clean"
	done
	assert_status 0
}

churn() {
	local end=$((SECONDS + $1))
	while ((SECONDS < end)); do
		storm 50
		counted seek 2000
	done
}

# long_run SECONDS SLACK-KIB: compares memory after the first third with that at the end.
long_run() {
	local early
	ktrace -e sys_enter_lseek -e sched:sched_process_exit >/dev/null 2>err &
	ktrace_pid=$!
	eventually is_tracing $ktrace_pid
	churn $(($1 / 3))
	early=$(memory_of $ktrace_pid RssAnon)
	churn $(($1 * 2 / 3))
	assert_between "$(memory_of $ktrace_pid RssAnon)" 1 $((early + $2)) "memory in KiB"
	stop_ktrace INT
	assert_status 0
}
