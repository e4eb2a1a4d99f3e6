#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# The fixtures hold 100 calls of lseek(-1, i, 0); tests/fixtures/record-dat.sh made them.

load ../support/bats

OURS=$FIXTURES/ktrace-v7.dat

# ask QUERY FILE...: the rows, as CSV.
ask() {
	ktrace report --format csv --sql "$@" | tail -n +2
}

# Makes oracle.db from our CSV of file $1, with no help from --sql.
import_csv() {
	command -v sqlite3 >/dev/null || skip "sqlite3 is not installed"
	ktrace report --format csv "$1" >events.csv
	sqlite3 oracle.db <<-'SQL'
		CREATE TABLE e (ts INTEGER, cpu INTEGER, tid INTEGER, comm, event, fields);
		.import --csv --skip 1 events.csv e
		CREATE TABLE sched_switch AS SELECT ts, cpu, tid, comm, fields->>'prev_pid' prev_pid,
			fields->>'prev_state' prev_state, fields->>'next_pid' next_pid,
			fields->>'next_comm' next_comm FROM e WHERE event = 'sched:sched_switch';
		CREATE TABLE sched_waking AS SELECT ts, tid, fields->>'pid' pid FROM e
			WHERE event = 'sched:sched_waking';
	SQL
}

agrees() {
	diff <(ktrace report --format json --sql "$1" "$2" 2>/dev/null | jq -c '.rows[]') \
		<(sqlite3 -json oracle.db "$1" | jq -c '.[]') || { echo "$1"; false; }
}

@test "an event's table has its fields and the task's columns" {
	[ "$(ask 'SELECT count(*), sum(offset), min(comm) FROM sys_enter_lseek' "$OURS")" = 100,4950,counted ]
	[ "$(ask 'SELECT count(*) FROM sys_enter_lseek WHERE offset >= 90 AND whence = 0' "$OURS")" = 10 ]
	[ "$(ask 'SELECT count(*) FROM sys_enter_lseek' -F 'sys_enter_lseek: offset < 7' "$OURS")" = 7 ]
	[ "$(ask 'SELECT count(*) FROM sys_enter_lseek' "$OURS" "$FIXTURES/trace-cmd-v7.dat")" = 200 ]
	[ "$(ask 'SELECT DISTINCT host FROM samples' "$FIXTURES/0.1.0/profile.dat")" = example ]
	[ "$(ask 'SELECT DISTINCT prev_state_text FROM sched_switch WHERE prev_state = 1' "$OURS")" = S ]
}

@test "joins, subqueries and windows agree with sqlite3 over our CSV, in binary and in text" {
	import_csv "$FIXTURES/whatif.dat"
	ktrace report -t "$FIXTURES/whatif.dat" >whatif.txt 2>/dev/null
	for file in "$FIXTURES/whatif.dat" whatif.txt; do
		while read -r query; do agrees "$query" "$file"; done <<-'SQL'
			SELECT next_comm, count(*) n, max(ts) - min(ts) d FROM sched_switch GROUP BY 1 ORDER BY 1
			SELECT w.pid, count(*) n FROM sched_waking w JOIN sched_switch s ON s.tid = w.tid GROUP BY 1 ORDER BY 1
			SELECT pid, (SELECT min(s.ts) FROM sched_switch s WHERE next_pid = pid AND s.ts > w.ts) - ts d FROM sched_waking w ORDER BY ts
			SELECT ts - lag(ts) OVER (PARTITION BY cpu ORDER BY ts) d FROM sched_switch ORDER BY ts, cpu
			SELECT count(*) n FROM sched_switch a, sched_switch b WHERE a.cpu = 0 AND b.cpu = 1 AND a.ts < b.ts
			SELECT count(*) n, count(s.ts) m FROM sched_waking w LEFT JOIN sched_switch s ON s.next_pid = w.pid AND s.cpu = 1
			SELECT count(*) n FROM json_each('[1,2,3]') j CROSS JOIN sched_switch
			SELECT count(*) n FROM sched_switch WHERE cpu = 0 UNION ALL SELECT count(*) FROM sched_switch WHERE prev_state = 1
		SQL
	done
}

@test "conditions that go down into the filter lose no row" {
	import_csv "$FIXTURES/whatif.dat"
	mapfile -t rows < <(sqlite3 -separator ' ' oracle.db \
		"SELECT ts, cpu, tid, prev_state, next_pid, quote(next_comm) FROM sched_switch WHERE next_comm NOT LIKE '% %'")
	columns=(ts cpu tid prev_state next_pid next_comm) tests=('=' '<' '<=' '>' '>=' '!=') joints=(AND AND OR)
	RANDOM=19
	for _ in $(seq 30); do
		where=
		for joint in "${joints[RANDOM % 3]}" "${joints[RANDOM % 3]}" ''; do
			read -ra row <<<"${rows[RANDOM % ${#rows[@]}]}"
			at=$((RANDOM % 6))
			where+=" ${columns[at]} ${tests[RANDOM % 6]} ${row[at]} $joint"
		done
		agrees "SELECT count(*) n, total(ts % 1000) t FROM sched_switch WHERE $where" "$FIXTURES/whatif.dat"
	done
	agrees "SELECT count(*) n FROM sched_switch WHERE next_comm = 'KTRACE' COLLATE NOCASE" "$FIXTURES/whatif.dat"
	agrees "SELECT count(*) n FROM sched_switch WHERE cpu < 0.5 AND tid > -1" "$FIXTURES/whatif.dat"
}

@test "percentiles interpolate, also over a window" {
	[ "$(ask 'SELECT median(offset), percentile(offset, 90), percentile_disc(offset, 0.9),
		percentile_cont(offset, 1) FROM sys_enter_lseek' "$OURS")" = 49.5,89.1,89,99 ]
	[ "$(ask 'SELECT sum(m) FROM (SELECT median(offset) OVER (ORDER BY ts ROWS 2 PRECEDING) m
		FROM sys_enter_lseek)' "$OURS")" = 4851.5 ]
	run -2 ktrace report --sql 'SELECT percentile(offset, 101) FROM sys_enter_lseek' "$OURS"
}

@test "the decoders' tables agree with the views" {
	view() { ktrace report --format json --view "$1" "$FIXTURES/$2" 2>/dev/null | jq -r "$3 | join(\",\")" | sort; }
	diff <(view syscalls syscalls.dat '.syscalls[] | [.syscall, .calls, .errors, .total_ns]') \
		<(ask 'SELECT name, count(*), count(error), total(dur) FROM syscalls GROUP BY 1' "$FIXTURES/syscalls.dat" | sort)
	diff <(view funcs graph.dat '.functions[] | [.function, .calls, .self_ns, .total_ns]') \
		<(ask 'SELECT function, count(*), sum(self), sum(dur) FROM calls GROUP BY 1' "$FIXTURES/graph.dat" | sort)
	diff <(view sched whatif.dat '.tasks[] | select(.run_ns > 0) | [.tid, .run_ns]') \
		<(ask "SELECT tid, sum(dur) FROM thread_states JOIN tasks t USING (tid)
			WHERE state = 'running' AND t.comm LIKE 'whatif%' GROUP BY 1" "$FIXTURES/whatif.dat" | sort)
	[ "$(ask 'SELECT count(*) FROM samples' "$FIXTURES/0.1.0/profile.dat")" = \
		"$(jq .samples "$FIXTURES/0.1.0/profile.json")" ]
	[ "$(ask "SELECT error, arg1 FROM syscalls WHERE args LIKE '%ld.so.preload%' LIMIT 1" "$FIXTURES/syscalls.dat")" = ENOENT,4 ]
	[ "$(ask "SELECT ppid FROM tasks WHERE cmdline = 'cold-true two words'" "$FIXTURES/syscalls.dat")" = 328 ]
}

@test "with no query it lists the tables, also of a pipe" {
	ktrace report --sql "$OURS" | grep -E '^sys_enter_lseek +100 +ts, cpu, tid, tgid, comm, host, .*offset'
	ktrace report "$OURS" | ktrace report --format json --sql >tables
	jq -e '.tables[] | select(.table == "sched_switch") | .rows == 46' tables
}

@test "a database has every table, or a query's result" {
	command -v sqlite3 >/dev/null || skip "sqlite3 is not installed"
	ktrace report -o all.db "$OURS"
	[ "$(stat -c %a all.db)" = 600 ]
	[ "$(sqlite3 all.db 'PRAGMA integrity_check; SELECT sum(offset) FROM sys_enter_lseek' | xargs)" = 'ok 4950' ]
	ktrace report -o one.db --sql 'SELECT offset FROM sys_enter_lseek WHERE offset < 3' "$OURS"
	[ "$(sqlite3 one.db 'SELECT sum(offset) FROM result')" = 3 ]
	run -2 ktrace report -o one.db --sql 'SELECT nothing' "$OURS"
	[ "$(sqlite3 one.db 'SELECT sum(offset) FROM result')" = 3 ]
	run ktrace report -o killed.db "$FIXTURES/ktrace-killed.dat"
	sqlite3 killed.db 'SELECT kind FROM ktrace_doubts' | grep -x unfinished
}

@test "a query can only read" {
	for query in "ATTACH 'made.db' AS x" "VACUUM INTO 'made.db'" 'PRAGMA temp_store = 2' \
		'CREATE TABLE t (a)' 'DELETE FROM sched_switch' "SELECT 1; ATTACH 'made.db' AS x" \
		"SELECT load_extension('made')" "SELECT writefile('made.db', 'x')"; do
		run -2 ktrace report --sql "$query" "$OURS"
	done
	[ ! -e made.db ]
}

@test "mistakes are named, and an empty table is not taken for an answer" {
	run -2 --separate-stderr ktrace report --sql 'SELECT nxt_pid FROM sched_switch' "$OURS"
	[[ $stderr == *"did you mean 'next_pid'"*'^~~~~~~'* ]]
	run -2 --separate-stderr ktrace report --sql 'SELECT 1 FROM sched_swich' "$OURS"
	[[ $stderr == *"did you mean 'sched_switch'"* ]]
	run -0 --separate-stderr ktrace report --sql 'SELECT count(*) FROM samples' "$OURS"
	[[ $stderr == *'no events for samples'* ]]
	[ "$(ask $'\xef\xbb\xbf-- saved on Windows\r\nSELECT count(*)\r\nFROM sched_switch;\r\n' "$OURS")" = 46 ]
}
