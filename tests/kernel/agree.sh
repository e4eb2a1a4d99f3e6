# shellcheck shell=bash
# quick run: 6.1
# One question to every command that can answer it, live and from recordings: one known answer.

# answers EXPECTED FILTER COMMAND ARG...: ktrace's JSON, put through jq, is EXPECTED.
answers() {
	run_ok ktrace "$3" --format json "${@:4}"
	assert_eq "$(jq -cs "map($2) | add" out)" "$1" "the answer of ktrace ${*:3}"
}

# script_prints EXPECTED SCRIPT ARG...: in the kernel and in the VM, with the lines sorted.
script_prints() {
	local mode
	run_ok ktrace explain -e "$2" "${@:3}"
	! kernel_has "${NEEDS:-hist}" || assert_has out 'hist:keys=|only counting'
	for mode in --strict --no-offload; do
		run_ok ktrace run $mode -e "$2" "${@:3}"
		assert_eq "$(sort out | paste -sd' ')" "$1" "the script's answer with $mode"
	done
}

# Leaves trace.dat, and the same as text in trace.txt.
record() {
	run_ok ktrace record "$@"
	ktrace report trace.dat >trace.txt
}

test_counts_and_sums() {
	local event=syscalls:sys_enter_write work=(-- counted write 40 7) input mode
	local pair='.rows | map([.count, .sum // .sum_count])'
	answers 40 '.events[0].count' stat -e $event "${work[@]}"
	for mode in --strict --no-offload; do
		answers '[[40,280]]' "$pair" hist $mode -e $event --sum count "${work[@]}"
	done
	script_prints 40/280 'global s probe syscall.write { s <<< count }
		probe end { printf("%d/%d\n", @count(s), @sum(s)) }' "${work[@]}"
	record -e $event -e syscalls:sys_exit_write "${work[@]}"
	for input in trace.dat trace.txt; do
		answers '[[40,280]]' "$pair" hist -i $input -e $event --sum count
		answers '[[40,280]]' "$pair" report -F $event --sum count $input
		answers '[[7,40]]' '.rows | map([.ret, .count])' hist -i $input -e $event --latency --by ret
	done
	answers 40 '.syscalls[] | select(.name == "write").calls' syscalls --summary -i trace.dat
}

test_by_thread_and_by_process() {
	local event=syscalls:sys_enter_getppid work=(-- counted getppid 25 3) counts='.rows | map(.count)'
	local -A expected=([tid]='[25,25,25]' [tgid]='[75]')
	local key mode
	record -e $event "${work[@]}"
	for key in tid tgid; do
		for mode in --strict --no-offload; do
			answers "${expected[$key]}" "$counts" hist $mode -e $event --by $key "${work[@]}"
		done
		answers "${expected[$key]}" "$counts" hist -i trace.dat -e $event --by $key
		answers "${expected[$key]}" "$counts" report --by $key trace.dat
	done
	answers '[75]' "$counts" hist -i trace.dat -e $event --by pid
	answers '[25,25,25]' "$counts" report --by pid trace.dat
	answers '[50]' "$counts" report -F 'sys_enter_getppid: tid != tgid' --by tgid trace.dat
	answers 50 '.events[0].count' stat -e $event -f 'tid != tgid' "${work[@]}"
	script_prints 'p75 t25 t25 t25' 'global t, p probe syscall.getppid { t[tid()]++; p[tgid()]++ }
		probe end { foreach (k in t) println("t", t[k]); foreach (k in p) println("p", p[k]) }' "${work[@]}"
}

test_by_stack() {
	local tops='.rows | map([.count, (.detail[0:2] | map(sub("\\+.*"; "")))])'
	local known='[[2,["do_nanosleep","'$NAP_CALLER'"]]]'
	answers "$known" "$tops" hist -e kprobe:do_nanosleep --by stack -- counted nap 2
	run_ok ktrace record -e kprobe:do_nanosleep -e kretprobe:do_nanosleep --stack -- counted nap 2
	kernel_has stacks-past-returns || known=${known/$NAP_CALLER/kretprobe_trampoline}
	answers "$known" "$tops" hist -i trace.dat -e kprobe:do_nanosleep --by stack
	answers "$known" "$tops" report -F kprobe:do_nanosleep --by stack trace.dat
	answers '[[2,true]]' '.rows | map([.count, .mean_ns >= 50e6])' \
		hist -i trace.dat -e kprobe:do_nanosleep --latency
}

# The 32-bit getpid has the number of writev, and the return of its exec that of munmap.
GETPID='.rows | map([.id // .["id.syscall"], .count] | select(.[0] | tostring | test("writev|32_20")))'

test_a_32_bit_program_that_a_shell_runs() {
	[[ $(uname -m) == x86_64 ]] || skip "the 32-bit workload is for x86"
	local work=(-- sh -c 'thirty_two; exec thirty_two') known='[["syscall32_20",6]]' mode end
	local NEEDS=compat-tables offloads=false
	! kernel_has $NEEDS || offloads=true
	for end in enter exit; do
		answers "$known" "select(.in_kernel == $offloads) | $GETPID" \
			hist -e raw_syscalls:sys_$end --by comm,id.syscall "${work[@]}"
		assert_json out 'all(.rows[]; .comm != "thirty_two" or .id != "munmap")'
		answers "$known" "$GETPID" hist --no-offload -e raw_syscalls:sys_$end --by id.syscall "${work[@]}"
	done
	answers "$known" "$GETPID" hist -a -e raw_syscalls:sys_enter --by id.syscall "${work[@]}"
	for mode in --strict --no-offload; do
		answers '[]' '.events | map(select(.event | test("writev")))' \
			stat $mode -e 'syscalls:sys_*' "${work[@]}"
	done
	script_prints syscall32_20=6 'global n probe syscall_any { n[syscall_nr]++ }
		probe end { foreach (k in n) if (k % 256 == 20) println(syscall_name(k), "=", n[k]) }' "${work[@]}"
	script_prints 'munmap=0 writev=0' 'global t
		probe syscall.*.return { t[name] <<< gettimeofday_ns() - @entry(gettimeofday_ns()) }
		probe end { println("writev=", "writev" in t); println("munmap=", "munmap" in t) }' -- thirty_two
	record -e raw_syscalls "${work[@]}"
	answers "$known" "$GETPID" hist -i trace.dat -e raw_syscalls:sys_enter --by id.syscall
	answers "$known" "$GETPID" hist -i trace.txt -e raw_syscalls:sys_enter --by id.syscall
	answers "$known" "$GETPID" report -F sys_exit --by id.syscall trace.dat
	answers 6 '.syscalls[] | select(.name == "syscall32_20").calls' syscalls --summary -i trace.dat
}

test_a_32_bit_program_that_an_attached_shell_becomes() {
	[[ $(uname -m) == x86_64 ]] || skip "the 32-bit workload is for x86"
	mkfifo go
	sh -c 'read -r line <go; exec thirty_two' &
	start_ktrace hist --format json -e raw_syscalls:sys_enter --by id.syscall -x $!
	echo >go
	wait
	assert_eq "$(jq -c "$GETPID" out)" '[["syscall32_20",3]]'
}
