# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $kilobytes
# ktrace heap beside Valgrind's DHAT, on a compute-heavy program with its allocator linked in, which
# takes probes; and beside heaptrack, by the preloaded recorder.

compare() {
	local rate=$1 target=$2 work=$(($3 / $1)) peer
	measure 1 valgrind --tool=dhat --soname-synonyms=somalloc=NONE allocates-linked busy "$rate" "$work"
	peer=$seconds
	measure 3 ktrace heap -- allocates-linked busy "$rate" "$work"
	figure "a second of work, at $rate allocations a second" "$seconds" DHAT "$peer" s "$target"
}

# timed RUNS COMMAND...: sets $wall and $cpu to the medians. The second has all processes' time.
timed() {
	local TIMEFORMAT='%R %U %S' walls=() cpus=() real user system i
	for ((i = 0; i < $1; i++)); do
		{ time "${@:2}" >/dev/null 2>&1; } 2>used || { echo "failed: ${*:2}" && exit 1; }
		read -r real user system <used
		walls+=("$real") cpus+=("$(calc "$user + $system")")
	done
	wall=$(median "${walls[@]}") cpu=$(median "${cpus[@]}")
}

# ktrace's time includes its report. heaptrack's is for recording; heaptrack_print comes after it.
beside_heaptrack() {
	local what=$1 wall cpu peer_wall peer_cpu printing
	shift
	timed 3 heaptrack -o "$PWD/log" "$@"
	peer_wall=$wall peer_cpu=$cpu
	timed 1 heaptrack_print log.*
	printing=$wall
	timed 3 ktrace heap --preload -- "$@"
	figure "$what: wall time" "$wall" heaptrack "$peer_wall" s '<= 1'
	figure "$what: CPU time" "$cpu" heaptrack "$peer_cpu" s '<= 1'
	figure "$what: until the report" "$wall" heaptrack "$(calc "$peer_wall + $printing")" s '< 1'
}

bench_native() {
	local rounds
	measure 3 allocates-linked busy 1000 200000
	rounds=$(awk "BEGIN { printf \"%d\", 1000 * 200000 / $seconds }")
	compare 20000 '<= 0.2' "$rounds"
	compare 200000 '' "$rounds"
	compare 2000000 '' "$rounds"
	beside_heaptrack "2,000,000 allocations a second" "$WORKLOADS/allocates" busy 2000000 $((rounds / 2000000))
	PYTHONMALLOC=malloc beside_heaptrack python3 /usr/bin/python3 -c "import json
for _ in range(5): json.loads(json.dumps([{'i': i, 'name': str(i)} for i in range(50000)]))"
	beside_heaptrack node node -e "
		for (let i = 0; i < 100000; i++) require('crypto').createHash('md5').update('row ' + i).digest()"
}
