# shellcheck shell=bash disable=SC2016
# --host, through a real sshd. Each host runs its own command, with its own $N.
# shellcheck source=tests/support/hosts.sh
. "$TOP/tests/support/hosts.sh"

both=(--host a --host b)
getppid=(-e syscalls:sys_enter_getppid)
# The shell makes one such call itself.
calls=(-- sh -c 'exec counted getppid $((N - 1))')
writes=(-- sh -c 'exec counted write $N $N')

test_tables_gain_a_host_and_a_total() {
	start_sshd
	printf '\xef\xbb\xbfa\r\n\r\n  b # the second\r\na\r\n' >list
	run_ok ktrace stat --hosts list --format json "${getppid[@]}" "${calls[@]}"
	assert_json out '[.events[] | [.host, .count]] == [["a", 100], ["b", 250]] and .exact
		and .events_total[0].count == 350 and .page_faults == ([.hosts[].page_faults] | add)'
	run_ok ktrace hist "${both[@]}" --format json -e syscalls:sys_enter_write --by tgid --dist count "${writes[@]}"
	assert_json out '(.rows | length) == 2 and (.rows_total | length) == 1 and (.rows_total[0] |
		.count == 350 and .sum_count == 72500 and .mean == 207 and [.histogram[].count] == [100, 250])'
	# Each host's first row is its own, and the fleet's is second on both.
	run_ok ktrace hist "${both[@]}" --format json -e syscalls:sys_enter_write --by count --top 1 \
		-- sh -c 'counted write 30 $N; counted write 20 5'
	assert_json out '[.rows[].by_count] == [100, 250] and [.rows_total[] | [.by_count, .count]] == [[5, 40]]'
}

test_words_and_scripts_stay_text() {
	local word="a b'\"; touch $PWD/planted #\$(touch $PWD/planted)"$'\n-oX=`id`\\'
	start_sshd
	cat >script.kt <<-'END'
		# param: --say TEXT=nothing  what to print
		global sizes
		probe begin { printf("%d %d\n", strlen(@1), strlen(@say)) }
		probe syscall.write { count by execname(); sizes <<< count }
	END
	run_ok ktrace run "${both[@]}" script.kt "$word" --say '$HOME' "${writes[@]}"
	assert_count out "^[ab]: ${#word} 5$" 2
	assert_has out '^counted +350$'
	assert_has out '^ +350 +72,500 +100 +250 +207$'
	run_ok ktrace stat --host a -- sh -c 'printf %s "$1" >"$0"' "$PWD/got" "$word"
	assert_eq "$(<got)" "$word"
	for word in "-oProxyCommand=touch planted" 'x@-oA' 'a;touch planted' '$(id)' ../a ''; do
		run ktrace stat "--host=$word" -- true
		assert_status 2
		assert_has err "is not a host's name"
	done
	[[ ! -e planted ]]
	assert_eq "$(sort -u commands)" 'ktrace --remote'
}

test_hosts_that_fail_are_named() {
	start_sshd
	run ktrace stat --host down --host a --host bare --host c --format json "${getppid[@]}" \
		-- sh -c 'test $N = 7 && kill -9 $PPID && exit; exec counted getppid $((N - 1))'
	assert_status 1
	assert_json out '.events_total[0].count == 100 and (.exact | not) and ([.doubts[].kind] | unique) == ["hosts"]'
	assert_has err 'warning: down: ssh could not connect'
	assert_has err 'warning: bare: ktrace was not found'
	assert_has err 'warning: c: the connection was lost, or ktrace was killed'
	KTRACE_REMOTE='env N=3 ktrace' run_ok ktrace stat --host a --format json "${getppid[@]}" "${calls[@]}"
	assert_json out '.events_total[0].count == 3'
	run ktrace stat --host slow --host-timeout 500ms -- true
	assert_status 1
	assert_has err 'slow: it did not answer in time'
	run ktrace hist "${both[@]}" -e syscalls:sys_enter_write --by nonsense -- true
	assert_status 2
	run ktrace stat --host a -- sh -c 'echo said; exit 255'
	assert_status 1
	assert_has err '^a: said$'
	assert_has err 'the command ended with status 255'
	assert_has out '^a  '
}

test_the_end_of_a_connection_leaves_nothing() {
	start_sshd
	start_waiting stat --host a --format json "${getppid[@]}"
	stop_ktrace TERM
	assert_status 0
	assert_json out '.events_total[0].count == 10'
	eventually is_gone
	start_waiting record --host a "${getppid[@]}"
	stop_ktrace KILL
	eventually is_gone
}

test_equal_pids_stay_apart() {
	local view query='SELECT (SELECT count(*) FROM syscalls WHERE dur > 0) AS calls,
		(SELECT sum(dur) FROM syscalls) AS time, (SELECT sum(dur) FROM thread_states) AS life'
	start_sshd
	sh -c 'while :; do counted nap 1; done' &
	run_ok ktrace record "${both[@]}" -x $! -d 1 -e raw_syscalls -e sched:sched_switch -e sched:sched_waking -o both
	for view in --summary --view={sched,syscalls}; do
		ktrace report --format json "$view" both/a.dat both/b.dat >out 2>err
		ktrace report --format json "$view" both/b.dat >alone
		assert_eq "$(jq -c '[(.by_task // .tasks // .syscalls)[] | select(.host == "b") | del(.host)]' out)" \
			"$(jq -c '.by_task // .tasks // .syscalls' alone)" "$view"
	done
	assert_has err '2 hosts are merged on the wall clock, and agreed to within [0-9.]+ .?s'
	for view in both both/{a,b}.dat; do ktrace report --format json --sql "$query" "$view" 2>err; done >out
	assert_json_lines out 'map(.rows[0]) | .[0] == (.[1:] | {calls: map(.calls) | add, time: map(.time) | add, life: map(.life) | add}) and .[0].calls > 0'
	ktrace report --format perfetto both 2>err >out
	assert_json out '[.traceEvents[] | select(.name == "process_name")] | length == (map(.pid) | unique | length)
		and any(.args.name == "a: sh") and any(.args.name == "b: sh")'
}

test_a_folder_of_recordings() {
	start_sshd
	run_ok ktrace record "${both[@]}" --host c "${getppid[@]}" -o all "${calls[@]}"
	assert_eq "$(stat -c %a all all/a.dat | xargs)" '700 600'
	run_ok ktrace report all
	assert_count out '^ *b: .*sys_enter_getppid' 250
	run_ok ktrace report --format json all
	assert_json_lines out 'map(.ts) == (map(.ts) | sort) and (group_by(.host) | map(length)) == [100, 250, 7]'
	run_ok ktrace hist all --format json "${getppid[@]}"
	assert_json out '.events == 357 and .exact'
	# What an earlier run left of a host is not taken for this one's.
	sed -i 's/^Host down/Host down b/; /^Host b/,+1d' ssh_config
	run ktrace record "${both[@]}" "${getppid[@]}" -o all "${calls[@]}"
	assert_status 1
	run_ok ktrace report --summary --format json all
	assert_json out '.events == 100 and .doubts[0].kind == "hosts"'
	run ktrace syscalls -i all
	assert_status 2
	assert_has err 'name a file in it'
}

test_a_wrong_clock_is_made_up_for() {
	start_sshd
	run_ok ktrace record --host a "${getppid[@]}" -o all -- counted getppid 1
	# To a host, an asker that is an hour behind is itself being an hour ahead.
	mkfifo request
	exec 3<>request
	printf '%s\0' 11 $(((EPOCHSECONDS - 3600) * 1000000000)) 0 b '' record "${getppid[@]}" counted getppid 1 >&3
	ktrace --remote <request 2>err | tail -n +3 >b.dat
	assert_has err 'clock is .* ahead'
	run_ok ktrace report --format json all b.dat
	assert_json_lines out 'map(.host) == ["b", "a"] and (.[1].ts - .[0].ts | . > 3500e9 and . < 3602e9)'
}

test_a_profile_has_a_frame_for_each_host() {
	local file
	start_sshd
	run_ok ktrace profile "${both[@]}" --format json "${getppid[@]}" -o live.folded -o all "${calls[@]}"
	assert_json out '.total == 350 and [.hosts[].total] == [100, 250]
		and [.functions_by_host[] | select(.function == "call_getppid") | .total] == [99, 249]'
	run_ok ktrace profile -i all -o saved.folded
	run_ok ktrace report all -o report.folded
	for file in *.folded; do
		assert_has "$file" '^a;counted;.*call_getppid.* 99$'
		assert_has "$file" '^b;counted;.*call_getppid.* 249$'
	done
	run_ok ktrace profile --host c -i "$PWD/all/a.dat" --format json
	assert_json out '[.hosts[] | [.host, .total]] == [["c", 100]]'
}

test_why_answers_for_each_host() {
	start_sshd
	sleep 100 &
	run_ok ktrace why "${both[@]}" -x $! --format json
	assert_json out '[.hosts[] | .answer[0] | test("sleep")] == [true, true]'
}

test_a_file_of_metrics_is_kept() {
	local inode
	ktrace run -e 'global calls; probe syscall.getppid { calls[execname()]++ }' --format prometheus \
		--interval 50ms -o m.prom -- sh -c 'counted getppid 30; WAIT_FOR=go counted getppid 12' &
	eventually grep -qsx 'ktrace_calls{execname="counted"} 30' m.prom
	exec 3<m.prom
	inode=$(stat -c %i m.prom)
	: >go
	wait $!
	assert_has m.prom '^ktrace_calls.execname="counted". 42$'
	assert_has m.prom '^ktrace_run_doubts.file="m.prom". 0$'
	assert_has /dev/fd/3 ' 30$'
	[[ $(stat -c %i m.prom) != "$inode" ]]
	assert_eq "$(stat -c %a m.prom) $(find . -type f | sort | xargs)" '644 ./go ./m.prom'
	run_ok ktrace run -e 'global n; probe syscall.getppid { n++ }' --no-offload -b 4k --format prometheus --interval 1h \
		-o m.prom -- sh -c 'kill -STOP $PPID; counted getppid 5000; kill -CONT $PPID'
	assert_has m.prom '^ktrace_run_doubts.* [1-9]$'
	run ktrace run -e 'probe begin {}' --interval 1
	assert_status 2
}
