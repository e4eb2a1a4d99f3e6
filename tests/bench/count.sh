# shellcheck shell=bash disable=SC2016,SC2154
# A count in the kernel: start to finish, the cost to each traced call, and ktrace's own CPU time.
# Then what each way of tracing costs, which lib/plan/cost.c goes by.

ROUNDS=${ROUNDS:-7}

# time_calls NAME MODE COUNT WORD...: adds to the file NAME the nanoseconds that one call of
# `counted MODE` takes under the tracer in the words, after which comes a command as one word.
time_calls() {
	rm -f elapsed
	TIME_TO=elapsed "${@:4}" "$WORKLOADS/counted $2 $3" >/dev/null 2>&1 || { echo "failed: ${*:4}"; exit 1; }
	echo $(($(<elapsed) / $3)) >>"$1"
}

# added_cost NAME BARE. Disturbances only add time, so the least of a few runs is the best estimate.
added_cost() {
	echo $(($(sort -n "$1" | head -n 1) - $(sort -n "$2" | head -n 1)))
}

# compare_counts WHAT MODE COUNT POINT BPFTRACE_PROBE [PERF_EVENT]
compare_counts() {
	local peer peers=() i program="$5 ${ONLY_OURS:-} { @ = count() }"
	rm -f bare ours perf bpftrace
	[[ ! ${6:-} ]] || ! perf stat -e "$6" true &>/dev/null || peers+=(perf)
	! bpftrace -e "$program" -c /bin/true &>/dev/null || peers+=(bpftrace)
	for ((i = 0; i < ROUNDS; i++)); do
		time_calls bare "$2" "$3" sh -c
		time_calls ours "$2" "$3" ktrace run -e "probe $4 { count }" -c
		[[ ${peers[*]} != *perf* ]] || time_calls perf "$2" "$3" perf stat -e "$6" sh -c
		[[ ${peers[*]} != *bpf* ]] || time_calls bpftrace "$2" "$3" bpftrace -e "$program" -c
	done
	((${#peers[@]})) || echo "{ count } adds $(added_cost ours bare) ns to $1; no peer runs here"
	for peer in "${peers[@]}"; do
		figure "cost that { count } adds to $1" "$(added_cost ours bare)" "$peer" "$(added_cost "$peer" bare)" ns '<= 1'
	done
}

# way NAME MODE COUNT KTRACE_ARG...: a row of the table of costs.
way() {
	local i
	rm -f bare ours
	for ((i = 0; i < ROUNDS; i++)); do
		time_calls bare "$2" "$3" sh -c
		time_calls ours "$2" "$3" ktrace "${@:4}" -c
	done
	printf '    %-28s %6d ns\n' "$1" "$(added_cost ours bare)"
}

# compare_ways COUNT: with a buffer that holds them all, so that none is the cheaper for being lost.
compare_ways() {
	local event=syscalls:sys_enter_getppid few=$(($1 / 10))

	compare_counts 'a system call' getppid "$1" syscall.getppid tracepoint:$event $event
	compare_counts "a program's function" call $few "process(\"$WORKLOADS/counted\").function(\"counted_call\")" \
		"uprobe:$WORKLOADS/counted:counted_call"
	echo 'cost of an event, by way of tracing'
	way counter getppid "$1" stat -e $event
	! kernel_has hist || way 'hist trigger' getppid "$1" hist -e $event --by tid
	way ring getppid "$1" record -b 64M -e $event
	way 'ring, with a kernel stack' getppid $few record -b 64M -T -e $event
	way 'ring, with a user stack' getppid $((few / 10)) record -b 64M --ustack -e $event
	way 'uprobe, counter' call $few stat -e "uprobe:$WORKLOADS/counted:counted_call"
	way 'uprobe, ring' call $few record -b 64M -e "uprobe:$WORKLOADS/counted:counted_call"
	[[ -e $TRACEFS/kprobe_events ]] || return 0
	way 'kprobe, counter' write "$1" stat -e kprobe:vfs_write
	way 'kretprobe, counter' write "$1" stat -e kretprobe:vfs_write
}

# The user and system CPU time of a process, in ticks.
cpu_ticks() {
	local fields
	read -ra fields <"/proc/$1/stat"
	echo "${fields[13]} ${fields[14]}"
}

bench_own_cpu() {
	local before after load
	start_ktrace run -e 'global n, s
		probe kernel.function("vfs_write") { n[execname()]++; s <<< $count }
		probe timer.s(1) { foreach (k in n-) println(k, n[k]); if (@count(s)) print(@hist_log(s)); delete n; delete s }'
	counted write 1000000000 &
	load=$!
	sleep 2
	read -r before _ < <(cpu_ticks "$ktrace_pid")
	sleep 20
	read -r after _ < <(cpu_ticks "$ktrace_pid")
	kill "$load"
	stop_ktrace
	bound 'user CPU of an offloaded script that prints each second, under a flood of events' \
		"$(calc "($after - $before) * 100 / $(getconf CLK_TCK) / 20")" % '< 1'
}

bench_guest() {
	local ours size
	local script='probe kernel.function("vfs_write") { count }' program='kprobe:vfs_write { @ = count() }'

	bench_own_cpu
	need bpftrace
	measure 5 ktrace run -e "$script" -c /bin/true
	ours=$seconds size=$kilobytes
	measure 5 bpftrace -e "$program" -c /bin/true
	figure 'a one-kprobe count on true, start to finish' "$ours" bpftrace "$seconds" s '<= 0.5'
	figure 'its memory' "$(calc "$size / 1024")" bpftrace "$(calc "$kilobytes / 1024")" MiB '<= 0.25'

	compare_counts "a kernel function" write 200000 'kernel.function("vfs_write")' kprobe:vfs_write
	compare_ways 100000
}

# On a real machine, bpftrace too counts only the workload.
bench_native() {
	ONLY_OURS='/pid == cpid/' compare_ways 1000000
	ROUNDS=3 way 'samples' getppid 1000000 profile -F 10000 -b 64M >/dev/null
	printf '    %-28s %6d ns\n' 'a sample, with both stacks' $((100000 * $(added_cost ours bare) / $(sort -n ours | head -n 1)))
}
