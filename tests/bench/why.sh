# shellcheck shell=bash
# What `why --span` costs redis under redis-benchmark, with a span for each turn of its event loop.
# $REQUESTS and $ROUNDS make it shorter.

# The probes go on a copy, so that they touch no other redis. It listens only on a socket here.
start_redis() {
	cp "$(command -v redis-server)" redis-server
	./redis-server --port 0 --unixsocket "$PWD/socket" --save '' >redis.log &
	redis=$!
	eventually test -S socket
}

requests_a_second() {
	redis-benchmark -s socket -t set,get -n "$1" --csv |
		awk -F'"' 'NR > 1 { time += 1 / $4; n++ } END { print n / time }'
}

# compare REQUESTS FLAG...: rounds of one run alone and one traced, so that drift hits both alike.
compare() {
	local requests=${REQUESTS:-$1} bare=() traced=() sizes=() i
	local turn=uprobe:./redis-server:afterSleep,uprobe:./redis-server:beforeSleep

	start_redis
	for ((i = 0; i < ${ROUNDS:-7}; i++)); do
		bare+=("$(requests_a_second "$requests")")
		start_ktrace why -x $redis --span $turn --slower p99 --format json "${@:2}"
		requests_a_second $((requests / 10)) >/dev/null # while ktrace reads symbols
		traced+=("$(requests_a_second "$requests")")
		# shellcheck disable=SC2154
		sizes+=("$(awk '/^VmHWM/ { print $2 / 1024 }' "/proc/$ktrace_pid/status")")
		stop_ktrace
		assert_json out '.spans > 100 and .exact'
	done
	kill $redis
	wait
	figure "redis: requests a second under why --span ${*:2}" "$(median "${traced[@]}")" \
		untraced "$(median "${bare[@]}")" /s '>= 0.9'
	bound "its memory, for $(jq .spans out) spans" "$(median "${sizes[@]}")" MiB '< 256'
}

bench_native() {
	compare 200000 --scoped
}

bench_guest() {
	compare 20000
}
