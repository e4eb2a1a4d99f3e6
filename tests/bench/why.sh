# shellcheck shell=bash
# What `why --span` costs redis under redis-benchmark, with a span for each turn of its event loop.
# $REQUESTS and $ROUNDS make it shorter.

# The probes go on a copy, so that they touch no other redis.
start_redis() {
	cp "$(command -v redis-server)" redis-server
	port=$((20000 + RANDOM % 10000))
	./redis-server --bind 127.0.0.1 --port $port --save '' >redis.log &
	redis=$!
	PATIENCE=20 eventually grep -q 'Ready to accept' redis.log
}

requests_a_second() {
	redis-benchmark -p "$port" -t set,get -n "$1" --csv |
		awk -F'"' 'NR > 1 { time += 1 / $4; n++ } END { print n / time }'
}

# compare REQUESTS FLAG...: rounds of one run alone and one traced, so that drift hits both alike.
compare() {
	local requests=${REQUESTS:-$1} bare=() traced=() sizes=() i
	local turn=uprobe:./redis-server:beforeSleep,uprobe:./redis-server:beforeSleep

	start_redis
	for ((i = 0; i < ${ROUNDS:-7}; i++)); do
		bare+=("$(requests_a_second "$requests")")
		start_ktrace why -x $redis --span $turn --slower p99 --format json "${@:2}"
		requests_a_second $((requests / 10)) >/dev/null # while ktrace reads symbols
		traced+=("$(requests_a_second "$requests")")
		# shellcheck disable=SC2154
		sizes+=("$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$ktrace_pid/status")")
		stop_ktrace
		assert_json out '.spans > 100'
		jq -r '.doubts[] | "    doubt: " + .message' out
		echo "    round $i: ${bare[i]} alone, ${traced[i]} traced, $(jq .spans out) spans"
	done
	kill $redis
	wait
	figure "redis: requests a second under why --span ${*:2}" "$(median "${traced[@]}")" \
		untraced "$(median "${bare[@]}")" /s '>= 0.9'
	bound "its memory, for $(jq .spans out) spans" "$(median "${sizes[@]}")" MiB '< 256'
}

# endless COUNT: the text of a trace with so many spans, each slower than all before it, and one that
# never ends. Neither lets ktrace forget anything by choice.
endless() {
	awk -v count="$1" 'function put(task, text) {
		printf "%s [000] d..2. %d.%06d: %s\n", task, us / 1e6, us % 1e6, text }
	function swap(a, b) {
		put("t-" a, "sched_switch: prev_comm=t prev_pid=" a " prev_prio=120 prev_state=R ==> next_comm=t next_pid=" b " next_prio=120") }
	BEGIN { us = 1e6; put("t-2", "begin: id=0"); swap(2, 1)
		for (i = 1; i <= count; i++) {
			put("t-1", "begin: id=" i); us++; swap(1, 2); us += 1 + int(i / 10); swap(2, 1)
			us++; put("t-1", "end: id=" i)
		} }'
}

bench_native() {
	local count

	compare 100000 --scoped
	for count in 150000 450000; do
		measure 1 ktrace why -i <(endless $count) --span begin,end --key id
		# shellcheck disable=SC2154
		bound "memory for $count spans, at worst" $((kilobytes / 1024)) MiB '< 128'
	done
}

bench_guest() {
	compare 20000
}
