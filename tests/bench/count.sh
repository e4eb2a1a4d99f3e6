# shellcheck shell=bash disable=SC2016,SC2154
# A count in the kernel: start to finish, the cost to each traced call, and ktrace's own CPU time.

CALLS=200000

# Adds to file $1 the nanoseconds that one call takes under the tracer in the rest, which ends in -c.
time_calls() {
	rm -f elapsed
	"${@:2}" "/bin/bash $PWD/timed" >/dev/null 2>&1 || { echo "failed: ${*:2}"; exit 1; }
	echo $(($(<elapsed) * 1000 / CALLS)) >>"$1"
}

# Disturbances only add time, so the least of a few runs is the best estimate.
added_cost() {
	echo $(($(sort -n "$1" | head -n 1) - $(sort -n bare | head -n 1)))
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

	cat >timed <<-EOF
		start=\${EPOCHREALTIME/./}
		counted write $CALLS
		echo \$((\${EPOCHREALTIME/./} - start)) >elapsed
	EOF
	for _ in 1 2 3 4 5 6 7; do
		time_calls bare sh -c
		time_calls ours ktrace run -e "$script" -c
		time_calls theirs bpftrace -e "$program" -c
	done
	figure 'cost added to each traced call by { count }' "$(added_cost ours)" \
		bpftrace "$(added_cost theirs)" ns '<= 1'
}
