# shellcheck shell=bash
# quick run: 6.1
# shellcheck source=tests/support/stacks.sh
. "$TOP/tests/support/stacks.sh"

# The shares are checked natively: an emulated CPU misses timer ticks whenever its host is busy.
test_whole_stacks_live_and_after_the_program_is_gone() {
	check_stacks_of_c
}

test_a_sleep_and_a_lock_wait_and_each_threads_lifetime() {
	check_waits_and_wall_time
}

test_stacks_at_entry_and_return_probes() {
	check_stacks_at_probes
}

test_a_kprobe_has_both_stacks_and_none_of_the_tracer() {
	run_ok ktrace profile -e kprobe:do_nanosleep -o out.folded -- shares waits 10
	assert_count out.folded ";main;waits;nap;usleep;.*;$SYSCALL_ENTRY;.*;do_nanosleep 1\$" 1
	assert_count out.folded '^holder;.*;hold_lock;.*;do_nanosleep 1$' 1
}

is_burning() {
	[[ $(cut -d' ' -f14 "/proc/$1/stat") -gt 10 ]]
}

test_a_deleted_program_by_pid_and_on_the_whole_machine() {
	cp "$WORKLOADS/shares" program
	./program plain 600000 &
	local pid=$!
	# shellcheck disable=SC2064
	trap "kill $pid" EXIT
	eventually is_burning $pid
	rm program
	cp "$WORKLOADS/shares_cxx" program
	run_ok ktrace profile -x $pid -d 1 -o pid.folded
	assert_mostly pid.folded '^program;.*;main;sixty;burn' .
	run_ok ktrace profile -a -d 1 -o all.folded
	assert_has all.folded '^program;.*;main;sixty;burn'
}

test_stacks_from_ftrace_lose_the_tracers_frames() {
	need_kernel stacks-past-returns
	run_ok ktrace record -o kernel.dat -p function -l do_nanosleep --func-stack \
		-e kretprobe:do_nanosleep --stack -- sleep 0.01
	run_ok ktrace profile -i kernel.dat -o out.folded
	assert_count out.folded ";$SYSCALL_ENTRY;.*;hrtimer_nanosleep(;do_nanosleep)? 1\$" 2
}
