# shellcheck shell=bash
# `why --span` on causes that tests/workloads/planted.c plants in one request of fifty. The delays
# are long, so that they stand out on a loaded machine.
# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

HANDLE=uprobe:$WORKLOADS/planted:handle
# Flags for every run, what goes before the workload, and the causes that count.
SPAN_FLAGS=() SPAN_PREFIX=() CAUSES=.causes

# explain_planted ARGUMENT...: leaves the answer about 100 requests in `out`.
explain_planted() {
	run_ok ktrace why --span "$HANDLE" --slower "${SLOWER:-100ms}" --format json \
		"${SPAN_FLAGS[@]}" -- "${SPAN_PREFIX[@]}" planted "$1" 100 "${@:2}"
	assert_json out '.spans == 100 and .slow_spans >= 1'
	assert_adds_up
}

assert_adds_up() {
	assert_json out '([.causes[].time_ns] | add) == .slow_time_ns'
	assert_json out '([.split[].time_ns] | add) == .slow_time_ns'
	assert_json out '[.worst[] | .time_ns == ([.children[].time_ns] | add)] | all'
	assert_json out '[.causes[].excess_ns] | . == (sort | reverse)'
	assert_json out '([.latency[0].histogram[].count] | add) == .spans'
}

# first_cause KIND FUNCTION [TEST]: the function is in its stack.
first_cause() {
	jq -c .answer out
	assert_json out "${CAUSES}[0] | .kind == \"$1\" and (.stack | index(\"$2\") != null) and (${3:-true})"
}

check_span_lock() {
	explain_planted lock 300
	first_cause blocked take_lock '.task == "sleeper" and (.object | test("futex at 0x"))'
	assert_json out "$CAUSES"'[0].children[0] | .task == "sleeper" and .kind == "blocked" and
		(.stack | index("doze") != null)'
	assert_json out "$CAUSES"'[0] | .time_ns > 200e6 and .ordinary_ns < 2e6'
}

check_span_chain() {
	explain_planted chain 300
	first_cause blocked take_lock '.task == "middle"'
	assert_json out "$CAUSES"'[0].children[0] | (.task | test("^sleeper.*middle")) and
		(.stack | index("doze") != null)'
}

check_span_path() {
	explain_planted path 300
	first_cause running slow_path
}

check_span_faults() {
	explain_planted faults 300
	first_cause page_faults touch_memory
}

# The rest need the whole machine's switches, or a disk.

check_span_fsync() {
	SLOWER=p98 explain_planted fsync 64 /mnt/disk/planted.log
	rm /mnt/disk/planted.log
	jq -c .answer out
	assert_json out '.causes[0] | .name == "fsync() from flush_log"'
	assert_json out '[.causes[] | select(.kind == "blocked" and .name == "fsync() from flush_log") |
		.object] == ["/mnt/disk/planted.log"]'
}

check_span_flock() {
	mkfifo file.bell
	planted holder 0 300 file &
	explain_planted flock 300 file
	wait $!
	first_cause blocked take_lock ".task == \"holder\" and .tid == $! and .object == \"$PWD/file\""
	assert_json out '.causes[0].children[0] | .task == "holder" and .kind == "blocked"'
}

check_span_hog() {
	local SPAN_PREFIX=(taskset 1)

	mkfifo file.bell
	taskset 1 planted burner 0 300 file &
	explain_planted hog 300 file
	wait $!
	first_cause runnable ring ".task == \"burner\" and .tid == $!"
}

check_span_quota() {
	# shellcheck disable=SC2016
	local SPAN_PREFIX=(bash -c 'echo $$ >"$0/cgroup.procs"; exec "$@"')

	new_cgroups inner
	echo +cpu >"$CGROUPS/cgroup.subtree_control"
	echo '150000 1000000' >"$G/cpu.max"
	SPAN_PREFIX+=("$G/inner")
	explain_planted quota 400
	rmdir "$G/inner" "$G"
	controllers_off -cpu
	first_cause throttled handle ".name == \"$GROUP/inner\""
}
