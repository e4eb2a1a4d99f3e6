# shellcheck shell=bash
# shellcheck disable=SC2154 # measure sets $seconds and $kilobytes
# `ktrace report` beside `trace-cmd report`, on about three million events.

bench_guest() {
	[[ -s $CACHE/big.dat ]] && return
	trace-cmd record --compression none -o big.dat -b 100000 -e sched -e raw_syscalls \
		-e kmem:kmalloc -e kmem:kfree sh -c 'perf bench sched pipe -l 60000 &
			dd if=/dev/zero of=/dev/null bs=1 count=500000; wait' >/dev/null 2>&1 &&
		cp big.dat "$CACHE/big.tmp" && mv "$CACHE/big.tmp" "$CACHE/big.dat"
}

# against WHAT PEER_SECONDS TARGET FLAG...
against() {
	measure 5 ktrace report "${@:4}"
	figure "$1" "$seconds" trace-cmd "$2" s "$3"
	((kilobytes < peak)) || peak=$kilobytes
}

bench_native() {
	local filter='sched_switch: prev_state == 1' peak=0 full ours file
	ln -s "$CACHE/big.dat" none.dat
	trace-cmd convert --compression zstd -i none.dat -o zstd.dat >/dev/null 2>&1
	trace-cmd report -N none.dat >big.txt
	ktrace report zstd.dat | cmp - <(tail -n +2 big.txt) || exit
	echo "$(wc -l <big.txt) events, of which the filter keeps $(ktrace report -F "$filter" none.dat | wc -l)"

	for file in none zstd; do
		measure 1 trace-cmd report -N $file.dat
		full=$seconds
		against "print everything, compression $file" "$full" '<= 0.1' $file.dat
		against "--summary beside a full print, compression $file" "$full" '<= 0.04' --summary $file.dat
		measure 3 trace-cmd report -N -F "$filter" $file.dat
		against "filter, compression $file" "$seconds" '<= 0.25' -F "$filter" $file.dat
	done

	measure 3 ktrace report --sql 'SELECT id, comm, count(*) FROM sys_enter GROUP BY 1, 2' zstd.dat
	figure 'SQL: GROUP BY, beside a full print' "$seconds" trace-cmd "$full" s '<= 0.25'
	bound 'SQL: peak memory' "$(calc "$kilobytes / 1024")" MB '< 200'
	measure 1 ktrace report --sql 'SELECT count((SELECT min(x.ts) FROM sys_exit x
		WHERE x.tid = e.tid AND x.ts > e.ts)) FROM sys_enter e' zstd.dat
	figure 'SQL: each entry joined to its exit' "$seconds" trace-cmd "$full" s '<= 1'

	measure 3 sh -c "ktrace report -F '$filter' big.txt | cat"
	ours=$seconds
	((kilobytes < peak)) || peak=$kilobytes
	measure 3 sh -c 'grep -c prev_state=S big.txt | cat'
	figure 'filter the same trace as text' "$ours" 'grep -c' "$seconds" s '<= 5'
	bound 'peak memory' "$(calc "$peak / 1024")" MB '< 64'

	measure 1 ktrace report zstd.dat
	ours=$kilobytes
	rm big.txt
	repeated zstd.dat 10 tenfold.dat
	measure 1 ktrace report tenfold.dat
	figure 'peak memory at ten times the events' "$(calc "$kilobytes / 1024")" \
		'at once' "$(calc "$ours / 1024")" MB '<= 1.25'
}

repeated() {
	make -s -C "$TOP" build/bench/repeat && "$CACHE/repeat" "$@"
}
