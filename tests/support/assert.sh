# shellcheck shell=bash
# For tests in tests/kernel and tests/native, which run under `set -e` in a scratch folder.
# $TRACEFS, $TOP, $FIXTURES and $WORKLOADS are set; ktrace and the workloads are on PATH.
# Background jobs must end with their test. A process costs 30 ms in the guest: prefer builtins.

fail() {
	echo "${BASH_SOURCE[-3]##*/}:${BASH_LINENO[-4]}: $*"
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# need PROGRAM...: skips the test where one is not installed.
need() {
	local program
	for program; do command -v "$program" >/dev/null || skip "$program is not installed"; done
}

# run COMMAND...: leaves its output in the files `out` and `err`, and its exit status in $status.
run() {
	status=0
	"$@" >out 2>err || status=$?
}

# run_ok COMMAND...: the same, and it must succeed.
run_ok() {
	run "$@"
	((status == 0)) || fail "status $status from: $*"
}

assert_status() {
	((status == $1)) || fail "status $status, expected $1"
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', expected '$2'"
}

# assert_between ACTUAL LOW HIGH [WHAT], for integers
assert_between() {
	[[ $1 =~ ^-?[0-9]+$ && $1 -ge $2 && $1 -le $3 ]] || fail "${4:-value} is '$1', expected $2 to $3"
}

# assert_has FILE REGEX and the rest take extended regular expressions.
assert_has() {
	grep -qaE -- "$2" "$1" || fail "no line of $1 matches: $2"
}

assert_lacks() {
	! grep -aE -m3 -- "$2" "$1" || fail "a line of $1 matches: $2"
}

# assert_count FILE REGEX N
assert_count() {
	assert_eq "$(grep -caE -- "$2" "$1" || true)" "$3" "the number of lines of $1 that match '$2'"
}

# assert_json FILE FILTER: jq's result is true. For a file of lines, use assert_json_lines.
assert_json() {
	[[ $(jq "$2" "$1") == true ]] || fail "not true of $1: $2"
}

assert_json_lines() {
	[[ $(jq -s "$2" "$1") == true ]] || fail "not true of $1: $2"
}

# eventually COMMAND...: waits up to a minute for it to succeed.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-60}))
	until "$@"; do
		((SECONDS < deadline)) || fail "never happened: $*"
		sleep 0.1
	done
}

# is_tracing PID: whether that ktrace has finished its set-up, and has begun to trace.
is_tracing() {
	local on
	{ read -r on <"$(echo "$TRACEFS"/instances/ktrace_"$1"_*[0-9])/tracing_on"; } 2>/dev/null &&
		((on)) && grep -qsx ktrace-drain /proc/"$1"/task/*/comm
}

# start_ktrace ARG...: runs it in the background, into `out` and `err`, until it is tracing.
start_ktrace() {
	ktrace "$@" >out 2>err &
	ktrace_pid=$!
	eventually tracing_or_gone "$ktrace_pid"
}

tracing_or_gone() {
	is_tracing "$1" || [[ ! -d /proc/$1 ]]
}

# stop_ktrace [SIGNAL]: ends that run, and sets $status.
stop_ktrace() {
	kill -"${1:-INT}" "$ktrace_pid"
	status=0
	wait "$ktrace_pid" || status=$?
}

# kernel_is SERIES..., as in `kernel_is 6.1`: for a bug, which no file tells of.
kernel_is() {
	local series
	for series; do [[ $(</proc/sys/kernel/osrelease) != "$series".* ]] || return 0; done
	return 1
}

# kernel_has FEATURE|SYSTEM/EVENT/FIELD|FUNCTION(): asks the kernel, not ktrace.
kernel_has() {
	case $1 in
	hist) grep -q 'hist trigger' "$TRACEFS/README" ;;
	eprobes) grep -qF '<attached-group>' "$TRACEFS/README" ;;
	tprobes) grep -q '<tracepoint>' "$TRACEFS/README" ;;
	entry-args) grep -qF "\$retval, \$arg" "$TRACEFS/README" ;;
	compat-tables) kernel_has hist && grep -qx ia32_sys_call "$TRACEFS/available_filter_functions" ;;
	stacks-past-returns) ! kernel_has 'kretprobe_trampoline()' ;; # renamed when that was mended
	tracepoint-args) [[ $HOSTTYPE != aarch64 ]] ;; # of every one: see lib/script/providers/tracepoint.c
	func-args) [[ -e $TRACEFS/options/func-args ]] ;;
	*/*/*) grep -qs "field:.* ${1##*/};" "$TRACEFS/events/${1%/*}/format" ;;
	*'()') grep -q " [tT] ${1%()}\$" /proc/kallsyms ;;
	*) fail "kernel_has: what is $1?" ;;
	esac
}

need_kernel() {
	kernel_has "$1" || skip "this kernel lacks $1"
}

# What a system call's function starts with, and a function that every call goes through.
# At a function's first instruction arm64's unwinder skips the caller, as of do_nanosleep.
# shellcheck disable=SC2034
case $HOSTTYPE in
aarch64) SYS=__arm64_sys_ SYSCALL_ENTRY=do_el0_svc NAP_CALLER=__arm64_sys_nanosleep ;;
*) SYS=__x64_sys_ SYSCALL_ENTRY=do_syscall_64 NAP_CALLER=hrtimer_nanosleep ;;
esac

# A trigger for -R: the one with the most to undo that this kernel has.
some_trigger() {
	if kernel_has hist; then echo hist:keys=common_pid; else echo traceon; fi
}

# Prints all that a run must leave as it found it.
tracefs_state() {
	(
		cd "$TRACEFS" || exit
		echo instances/* /run/ktrace*
		cat dynamic_events current_tracer tracing_on set_event_pid set_ftrace_pid \
			set_ftrace_notrace_pid set_ftrace_filter set_ftrace_notrace set_graph_function \
			set_graph_notrace max_graph_depth tracing_thresh trace_clock trace_options \
			tracing_cpumask buffer_percent set_event 2>/dev/null || true
	)
}
