#!/usr/bin/env bats
# ktrace browse, through tmux.

load ../support/bats
load ../support/tmux.sh

teardown() {
	term_stop
}

# 5,000 events, a millisecond apart, so that they fill several blocks of the index.
make_text() {
	awk 'BEGIN { for (i = 0; i < 5000; i++)
		printf "%s-%d [%03d] .... %.6f: tick: n=%d odd=%d\n", i % 2 ? "日本語" : "a\033[31mb", 7 + i % 2, i % 2, 100 + i / 1000, i, i % 2 }' >ticks.txt
}

@test "the list has a detail pane, search, a live filter and a jump" {
	term_start "ktrace browse $FIXTURES/ktrace-v7.dat"
	screen_shows 'Event 1 of 146,' '^  next_comm = counted| next_comm = counted'
	keys / 'offset: 0x0000002a' Enter
	screen_shows 'offset = 42'
	keys f 'offset >= 9'
	screen_shows 'of 91,' 'offset = 42'
	keys 0
	screen_shows 'of 10,' 'offset = 90'
	keys x
	screen_shows '^Filter: offset >= 90x_' 'of 10,'
	keys Escape
	screen_shows 'of 146,'
	keys 3
	screen_shows 'syscalls:sys_enter_lseek +100 '
	keys v
	screen_shows '^sched:' 'counted +183'
	keys 2
	screen_shows '^Time running' '^counted-183 .*@'
	keys q
	screen_shows '^BEFORE' '^status 0' '^restored'
}

@test "text from a pipe, wide and hostile names, no colour, and a resize" {
	make_text
	term_start 'cat ticks.txt | NO_COLOR=1 ktrace browse'
	screen_shows 'Event 1 of 5,000,' '^100.001000 \[001\] 日本語-8 tick: n=1 ' 'a\\x1b\[31mb-7'
	keys G
	screen_shows 'Event 5,000 of' ' n = 4999'
	keys t +2.5s Enter
	screen_shows 'Event 2,501 of'
	keys / 'n=4000 ' Enter g n
	screen_shows 'Event 4,001 of'
	keys 2 + Enter
	screen_shows '\[1 events\]' 'Event 1 of'
	keys 2
	screen_shows '^Events' '^日本語-8 {14}[@%#]{58}$'
	term capture-pane -pe >screen
	screen_lacks $'\e\\[3[0-7]m'
	term resize-window -x 50 -y 9
	screen_shows '^日本語-8 {14}[@%#]{28}$'
	keys C-c
	screen_shows '^restored'
}

@test "the function graph folds" {
	term_start "ktrace browse $FIXTURES/graph.dat"
	screen_shows 'Event 1 of'
	keys 4
	screen_shows '122 us   \+ vfs_write\(\)'
	screen_lacks write_null
	keys Down Enter
	screen_shows '122 us   - vfs_write' '4.08 us       write_null'
	[[ $(grep -c write_null screen) == 1 ]]
	keys 5
	screen_shows 'Time in functions' '^\|vfs_write'
}

@test "a recording without stacks or a graph has no flame graph" {
	make_text
	term_start 'ktrace browse ticks.txt'
	screen_shows 'Event 1 of'
	keys 5
	screen_shows 'no stacks here'
}

@test "the timeline shows what the trace cannot tell" {
	local line='x-%d [000] d..2. %s: sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=S ==> next_comm=t next_pid=%d next_prio=120\n'
	# shellcheck disable=SC2059
	printf "$line" 0 1.000000 0 7 7 2.000000 7 8 0 3.000000 0 7 >partial.txt
	term_start 'ktrace browse partial.txt'
	screen_shows 'Event 1 of'
	keys 2
	screen_shows '^CPU 0 +@{28,29}[^?]?\?{28,29}$' '^t-7 +@{28,29}[^?]?$' '^t-8 +\?+$'
}

@test "the flame graph has the right widths, and zooms" {
	local leaf
	for leaf in parse parse parse render; do
		printf 'app-9 [000] .... 5.000001: tick: n=1\napp-9 [000] .... 5.000002: <stack trace>\n => %s\n => outer\n' $leaf
	done >stacks.txt
	term_start 'ktrace browse stacks.txt'
	screen_shows 'Event 1 of'
	keys 5 Down Down Down
	screen_shows '^75.0%.*parse$' '^>parse {54}\|render'
	keys Right Enter
	screen_shows '^25.0%.*render$' '^>render$'
	screen_lacks parse
}

@test "with no terminal, the batch form is named" {
	run -1 ktrace browse "$FIXTURES/graph.dat"
	[[ $output == *"needs a terminal"*"ktrace report"* ]]
	run -1 ktrace top
	[[ $output == *"needs a terminal"*"ktrace top --batch"* ]]
}

@test "a missing file is reported on the restored terminal" {
	term_start 'ktrace browse nothing.dat'
	screen_shows 'nothing.dat' '^status 1' '^restored'
}
