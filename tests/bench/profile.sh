# shellcheck shell=bash
# shellcheck disable=SC2154
# A flame graph beside perf's, and what sampling costs the program.

# after_command SCRIPT: the median time from the end of $COMMAND to the end of SCRIPT.
after_command() {
	local times=() i
	for ((i = 0; i < 5; i++)); do
		COMMAND='shares plain 3000; date +%s%6N >ended' sh -c "$1" >/dev/null 2>err || { cat err; exit 1; }
		times+=($((${EPOCHREALTIME/./} - $(<ended))))
	done
	calc "$(median "${times[@]}") / 1e3"
}

# own_time [PROFILER...]: how long a set amount of work takes, by its own clock.
own_time() {
	# shellcheck disable=SC2016
	"$@" bash -c 'start=${EPOCHREALTIME/./}; shares fixed 1000
		echo $((${EPOCHREALTIME/./} - start)) >took' >/dev/null
	cat took
}

# shellcheck disable=SC2016
bench_native() {
	local ours peers bare=() profiled=() i
	need perf
	ours=$(after_command 'ktrace profile -F 499 -o flame.svg -o ours.dat -- sh -c "$COMMAND"')
	peers=$(after_command 'perf record -N -e cpu-clock -F 499 --call-graph dwarf -o perf.data -- \
		sh -c "$COMMAND" && perf script -i perf.data >perf.txt')
	figure "from the command's end to a flame graph (perf: only to its text)" \
		"$ours" perf "$peers" ms '<= 0.2'
	figure "size of the recording" "$(calc "$(stat -c %s ours.dat) / 1024")" \
		perf "$(calc "$(stat -c %s perf.data) / 1024")" KiB '<= 0.1'

	for ((i = 0; i < 7; i++)); do
		bare+=("$(own_time)")
		profiled+=("$(own_time ktrace profile -F 99 --)")
	done
	figure "run time while profiled at 99 Hz" "$(calc "$(median "${profiled[@]}") / 1e3")" \
		unprofiled "$(calc "$(median "${bare[@]}") / 1e3")" ms '< 1.03'
}
