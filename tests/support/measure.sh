# shellcheck shell=bash
# For benchmarks.

# measure RUNS COMMAND...: sets $seconds to the median wall time, and $kilobytes to the largest
# resident size. Standard output goes to $MEASURE_OUT, or nowhere.
measure() {
	local runs=$1 times=() start size i
	shift
	kilobytes=0
	for ((i = 0; i < runs; i++)); do
		start=${EPOCHREALTIME/./}
		/usr/bin/time -f %M -o measure.size "$@" >"${MEASURE_OUT:-/dev/null}" 2>measure.err ||
			{ echo "failed: $*"; cat measure.err; exit 1; }
		times+=($((${EPOCHREALTIME/./} - start)))
		read -r size <measure.size
		((size <= kilobytes)) || kilobytes=$size
	done
	# shellcheck disable=SC2034
	seconds=$(calc "$(median "${times[@]}") / 1e6")
}

median() {
	printf '%s\n' "$@" | sort -g | sed -n "$((($# + 1) / 2))p"
}

# calc EXPRESSION, in floating point
calc() {
	awk "BEGIN { printf \"%.6g\", $1 }"
}

# figure WHAT OURS PEER_NAME PEERS UNIT [TARGET]: one result, with ours divided by the peer's.
# TARGET is a test of that ratio, such as '<= 0.5'.
figure() {
	local ratio verdict=
	ratio=$(calc "$4 ? $2 / $4 : 0")
	if [[ ${6:-} ]]; then
		verdict="target $6: MISSED"
		[[ $(calc "($ratio $6)") == 0 ]] || verdict="target $6: met"
	fi
	[[ $(calc "($2 > 0 && $4 > 0)") == 1 ]] || verdict="LOST IN NOISE"
	printf '%s\n    ktrace %.4g %s, %s %.4g %s, ratio %.3g  %s\n' \
		"$1" "$2" "$5" "$3" "$4" "$5" "$ratio" "$verdict"
}

# bound WHAT VALUE UNIT TARGET: one result that has no peer. TARGET is a test such as '< 64'.
bound() {
	local verdict=met
	[[ $(calc "($2 $4)") != 0 ]] || verdict=MISSED
	printf '%s\n    ktrace %.6g %s  target %s: %s\n' "$1" "$2" "$3" "$4" "$verdict"
}
