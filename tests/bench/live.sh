# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $kilobytes
# Live tracing and recording, beside bpftrace and trace-cmd.

# How many of the lines of `out` carry on from 0, in order. $1 is a sed command that finds the number.
in_order() {
	sed -nE "$1" out | awk '$1 == n { n++ } END { print n + 0 }'
}

# The workload's own time for a million calls, as the tracer in "$@" slows it.
workload_seconds() {
	"$@" /usr/bin/time -f %e -o elapsed counted getppid 1000000 >/dev/null 2>&1
	cat elapsed
}

bench_guest() {
	local peer ours memory our_times=() peer_times=() i
	bpftrace -e 'tracepoint:syscalls:sys_enter_lseek /comm == "counted"/ { printf("%d\n", args->offset); }' \
		-c "$WORKLOADS/counted seek 300000" >out 2>err
	peer=$(grep -cE '^[0-9]+$' out)
	ktrace -e syscalls:sys_enter_lseek -- counted seek 300000 >out
	ours=$(sed -nE 's/.*offset: (0x[0-9a-f]+),.*/\1/p' out | xargs printf '%d\n' | awk '$1 == n { n++ } END { print n }')
	bound "300,000 system calls, printed in order by -e (bpftrace prints $peer)" "$ours" events '== 300000'
	ktrace run -e 'probe syscall.lseek { printf("%d\n", offset) }' -- counted seek 300000 >out
	bound "300,000 system calls, printed in order by a script" "$(in_order p)" events '== 300000'

	measure 3 trace-cmd record -e sched:sched_switch true
	peer=$seconds memory=$kilobytes
	measure 3 ktrace record -a -e sched:sched_switch -- true
	figure "record -a -e sched:sched_switch -- true" "$seconds" trace-cmd "$peer" s '<= 0.5'
	figure "the same, peak memory" "$kilobytes" trace-cmd "$memory" KiB

	# In turns, as the machine's speed drifts by more than they differ.
	for i in {1..7}; do
		peer_times[i]=$(workload_seconds trace-cmd record -e syscalls:sys_enter_getppid -F -c)
		our_times[i]=$(workload_seconds ktrace record -e syscalls:sys_enter_getppid --)
	done
	figure "a million system calls while they are recorded" "$(median "${our_times[@]}")" \
		trace-cmd "$(median "${peer_times[@]}")" s '<= 1'
	trace-cmd reset >/dev/null 2>&1
}
