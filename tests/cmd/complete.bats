#!/usr/bin/env bats
load ../support/bats

# The words offered for a line, on one line.
offers() {
	ktrace complete "$1" | sed 1d | sed 's/^\t/*/; s/\t.*//' | paste -sd ' '
}

# in_bash LINE PIECE: what the bash function gives readline for the piece that it replaces.
in_bash() {
	# shellcheck disable=SC1091
	. "$TOP/cmd/completion/ktrace.bash"
	COMP_LINE=$1 COMP_POINT=${#1} _ktrace ktrace "$2"
	echo "${COMPREPLY[*]}"
}

make_trace() {
	echo 'a-1 [000] ..... 1.000000: sched_waking: comm=b pid=2 prio=120 target_cpu=000' >trace.txt
}

@test "commands, flags and choices come from the tables" {
	[[ $(offers 'ktrace rec') == record ]]
	[[ $(offers 'ktrace help doc') == doctor ]]
	[[ $(offers 'ktrace --dura') == --duration ]]
	[[ $(offers 'ktrace doctor --format ') == 'text json csv' ]]
	[[ $(offers 'ktrace  doctor --format=j') == --format=json ]]
	[[ $(offers 'ktrace record -ao ') == '*files' ]]
	[[ $(offers 'ktrace record -e sched -- ') == '*commands' ]]
	[[ $(offers 'ktrace record -e sched ls -') == '*files' ]]
	[[ -z $(offers 'ktrace nothing -') ]]
}

@test "scripts and their parameters are offered" {
	[[ $(offers 'ktrace run iotim') == 'iotime *files' ]]
	printf '# mine: Why?\n# param: --least N=1  a limit\nprobe begin {}\n' >mine.kt
	[[ $(offers 'ktrace run mine.kt --lea') == --least ]]
}

@test "events and fields come from the recording" {
	make_trace
	[[ $(offers 'ktrace report -i trace.txt -F sched_w') == sched_waking ]]
	[[ $(offers "ktrace report trace.txt -F 'sched_waking: pid > 1 && tar") == 'sched_waking: pid > 1 && target_cpu' ]]
	[[ $(offers 'ktrace report trace.txt --by comm,pri') == comm,prio ]]
}

@test "a program's functions are offered, but no name that needs quoting" {
	# shellcheck disable=SC2016
	objcopy --redefine-sym 'walk=wo$(id)' "$WORKLOADS/probed" app
	[[ $(offers 'ktrace -e uprobe:./app:wo') == uprobe:./app:work ]]
	[[ $(offers 'ktrace -e usdt:./app:demo:t') == usdt:./app:demo:tick ]]
}

@test "bash gets only the piece that readline replaces" {
	touch some-file
	[[ $(in_bash 'ktrace doctor --format=c' c) == csv ]]
	[[ $(in_bash "ktrace -e uprobe:$WORKLOADS/probed:wal" wal) == walk ]]
	[[ $(in_bash 'ktrace record -o some' some) == some-file ]]
}

@test "zsh completes a word that has colons" {
	command -v zsh || skip 'zsh is not installed'
	cp "$TOP/cmd/completion/ktrace.zsh" _ktrace
	cp "$WORKLOADS/probed" app
	# shellcheck disable=SC2016
	timeout 60 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -fi
		zpty -w shell "fpath=(\$PWD \$fpath); autoload compinit; compinit -uD; bindkey -e"
		zpty -w shell $'\''ktrace -e uprobe:./app:wal\t\001echo >line '\''
		zpty -w shell exit
		zpty -r shell >/dev/null'
	[[ $(<line) == 'ktrace -e uprobe:./app:walk' ]]
}
