# shellcheck shell=bash
# Events of /sys/bus/event_source. tests/unit/counters.c has the parsing and the arithmetic.

SOURCES=/sys/bus/event_source/devices

# with_sources COMMAND...: runs it with the folder `sources` in place of the kernel's.
with_sources() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount --bind sources "$0" && exec "$@"' $SOURCES "$@"
}

# faults_as SOURCE [FILE TEXT]...: adds a source whose event `touch` is the kernel's page faults.
faults_as() {
	local folder=sources/$1
	mkdir -p "$folder"/{events,format}
	echo 1 >"$folder/type"
	echo config:1-7 >"$folder/format/event"
	echo event=1 >"$folder/events/touch"
	for ((; $# > 2; )); do
		echo "$3" >"$folder/$2"
		shift 2
	done
}

test_a_source_counts_and_samples_as_the_generic_name_does() {
	run_ok ktrace stat -e software/config=2/ --format json -- chores faults
	assert_json out '.software_config_2 == .page_faults and .page_faults > 50'
	faults_as pages events/touch.scale 4 events/touch.unit KiB
	run_ok with_sources ktrace stat -e touch --format json -- chores faults
	assert_json out '.touch == 4 * .page_faults and .touch_unit == "KiB"'
	run_ok with_sources ktrace profile -e pages/touch/ --format json -- chores faults
	assert_json out '.weight == "pages/touch/" and .total == .samples and .total > 50'
	run with_sources ktrace stat -e pages/tuch/ -- true
	assert_status 2
	assert_has err "did you mean 'touch'"
}

test_a_sampler_is_opened_on_each_kind_of_core() {
	local cpu
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	faults_as cpu_core cpus "$cpu"
	faults_as cpu_atom cpus 4000
	run_ok with_sources taskset -c "$cpu" ktrace profile -e cpu/touch/ -o all.folded -- chores faults
	assert_between "$(awk '/;main(;faults)? [0-9]+$|;faults [0-9]+$/ { n += $NF } END { print n }' all.folded)" 50 55
	run_ok with_sources taskset -c "$cpu" ktrace profile -e cpu_atom/touch/ --format json -- chores faults
	assert_json out '.total == 0'
}

test_the_time_stamp_counter_agrees_with_perf() {
	local theirs
	need perf
	[[ -e $SOURCES/msr/events/tsc ]] || skip "this machine has no msr/tsc/"
	theirs=$(perf stat -x, -e msr/tsc/,task-clock shares fixed 50 2>&1 >/dev/null |
		awk -F, 'NR == 1 { ticks = $1 } NR == 2 { print ticks / $1 / 1e6 }')
	run_ok ktrace stat -e msr/tsc/ --format json -- shares fixed 50
	assert_json out ".msr_tsc / .task_clock_ns / $theirs | . > 0.9 and . < 1.1"
	run ktrace profile -e msr/tsc/ -- true
	assert_status 1
	assert_has err "will not sample msr/tsc/.*ktrace stat"
}
