# shellcheck shell=bash disable=SC2154
# quick run: 6.12
# shellcheck source=tests/support/tools.sh
. "$TOP/tests/support/tools.sh"

test_files() {
	watch files opensnoop 'fileslower --min 0' 'cachestat --interval 1h'
	has opensnoop "$pid errands [0-9]+ data"
	has opensnoop "$pid errands ENOENT absent"
	has fileslower "$pid errands read 1000 $TIME data" 80
	has fileslower '.* 77 .*' 0
	has cachestat '80 20 75 20 0'
}

test_disk() {
	local device
	device=$(stat -Lc %Hr:%Lr /dev/vda)
	watch disk iosnoop iolatency bitesize irqtime
	has iosnoop "$pid errands $device RS? [0-9]+ 4096 $TIME $TIME" 50
	has iosnoop "$pid errands $device WS [0-9]+ 8192 $TIME $TIME" 7
	has iolatency "disk $device: 57 requests, mean [1-9][0-9]* us, .*"
	has bitesize 'errands: 57 requests, 256 KiB'
	has bitesize '4096 \|@+ 50'
	has bitesize '8192 \|@+ 7'
	# The disk has an interrupt for each CPU.
	assert_between "$(awk '/hard +virtio[0-9]+-req\./ { n += $1 } END { print n }' irqtime)" 57 10000
	has irqtime "[0-9]+ $TIME $TIME soft TIMER"
}

test_processes() {
	watch processes 'execsnoop --show all' killsnoop clones 'syscount --top 100'
	has execsnoop "[0-9]+ $pid errands ok .*/bin/true.*two words.*--last.*"
	has execsnoop "[0-9]+ $pid errands ENOENT .*/absent.*"
	has killsnoop "$pid errands SIGUSR2 $killed errands"
	has killsnoop '.*SIGCHLD.*' 0
	has clones '4 3 errands'
	has syscount '123 45 getpgid'
}

test_scheduler_and_locks() {
	watch waits runqlat offcputime futexes
	has runqlat '([7-9]|[1-9][0-9]+) waits for a CPU, [1-9][0-9]* us in all'
	paragraphs offcputime
	has offcputime 'errands: ([3-9][0-9]{5}|[0-9]{7,}) us in 6 waits .* do_nanosleep .* dawdle .*main .*'
	paragraphs futexes
	has futexes "errands \($pid\), futex $lock: [0-9]{6,} us in 1 waits .*pthread_mutex_lock contend .*"
}

test_functions_of_a_program() {
	local program=$WORKLOADS/errands
	watch functions "funccount $program:[hd][ua][rw]*" "funclatency $program:dawdle" \
		"funcslower $program:dawdle --min 50ms" "stackcount $program:hurry"
	has funccount '31 hurry|3 dawdle' 2
	has funclatency 'dawdle: 3 calls, mean ([5-9][0-9]{7}|[0-9]{9,}) ns, .*'
	has funcslower "$pid errands $TIME 0x2a dawdle" 3
	paragraphs stackcount
	has stackcount 'errands: 31 calls hurry functions main .*'
}

test_functions_of_the_kernel() {
	watch 'files functions' 'funccount do_nanoslee?' 'funclatency vfs_read' \
		'funcslower do_nanosleep --min 1h' 'stackcount do_nanosleep'
	has funccount '3 do_nanosleep'
	has funclatency 'vfs_read: 80 calls, .*'
	has funcslower '.*do_nanosleep' 0
	paragraphs stackcount
	local entry=$SYSCALL_ENTRY
	kernel_has stacks-past-returns || entry="($entry|kretprobe_trampoline)" # by which tool came first
	has stackcount "errands: 3 calls do_nanosleep (.* )?$entry .* usleep dawdle functions main .*"
}

test_memory() {
	watch memory faults 'kmem --top 100'
	has faults '300 0 errands touch'
	has faults '[0-9] 5 errands peek'
	has kmem '12800 200 do_eventfd'
}

# runs_in_kernel N TOOL [ARG...]: that many of its handlers do.
runs_in_kernel() {
	run_ok ktrace explain "${@:2}"
	has out '  kernel: .*' "$1"
}

# The rest print each event, or need stacks, samples, or a table with an entry for each request.
test_which_tools_run_in_the_kernel() {
	need_kernel hist
	runs_in_kernel 1 bitesize
	runs_in_kernel 4 cachestat
	runs_in_kernel 1 clones
	runs_in_kernel 1 dropwatch
	runs_in_kernel 1 funccount 'vfs_rea*'
	runs_in_kernel 1 funclatency vfs_read
	runs_in_kernel 2 irqtime
	runs_in_kernel 1 kmem
	runs_in_kernel 3 runqlat
	! kernel_has compat-tables || runs_in_kernel 2 syscount
	runs_in_kernel 0 iolatency
	runs_in_kernel 0 funclatency schedule_timeout
}
