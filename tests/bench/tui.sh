# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $kilobytes
# top on an idle machine, and the browser's first screen. The recording is the report benchmark's.

# The share of a CPU, in percent, that the running process $1 uses over ten seconds.
idle_share() {
	local before after
	sleep 5
	before=$(awk '{ t += $1 } END { printf "%.0f", t }' /proc/"$1"/task/*/schedstat)
	sleep 10
	after=$(awk '{ t += $1 } END { printf "%.0f", t }' /proc/"$1"/task/*/schedstat)
	kill "$1"
	calc "($after - $before) / 1e8"
}

bench_guest() {
	local ours theirs
	top -b -d 1 >/dev/null &
	theirs=$(idle_share $!)
	wait
	ktrace top --batch >/dev/null &
	ours=$(idle_share $!)
	wait
	figure "top on an idle machine, refreshing each second" "$ours" top "$theirs" '% of a CPU'
	bound "the same" "$ours" '% of a CPU' '< 2'
}

bench_native() {
	local file=$CACHE/big.dat start first peak
	[[ -f $file ]] || { echo "run the report benchmark first"; return 1; }
	# shellcheck source=tests/support/tmux.sh
	. "$TOP/tests/support/tmux.sh"
	measure 1 trace-cmd report -N "$file"
	start=$EPOCHREALTIME
	TERM_POLL=0.005
	term_start "/usr/bin/time -f %M -o peak.txt ktrace browse $file"
	screen_shows 'Event 1 of'
	first=$(calc "$EPOCHREALTIME - $start")
	keys G
	screen_shows 'Event ([0-9,]{9}) of \1,'
	keys 2 3
	screen_shows '^Events: '
	keys v
	screen_shows '^sched:'
	keys q
	screen_shows restored
	term_stop
	read -r peak <peak.txt
	figure "browse, to the first screen of 3 M events" "$first" "trace-cmd report" "$seconds" s '< 0.1'
	bound "its peak memory, after the last event, the timeline and two views" "$((peak / 1024))" MiB '< 200'
}
