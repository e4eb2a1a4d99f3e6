#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# The fixtures hold 100 calls of lseek(-1, i, 0); tests/fixtures/record-dat.sh made them.

load ../support/bats

THEIRS=$FIXTURES/trace-cmd-v7.dat
OURS=$FIXTURES/ktrace-v7.dat
SEEKS='sys_enter_lseek: whence == 0 && offset < 100 && COMM == "counted"'

squeeze() {
	grep -v '^cpus=' | tr -d ' \t'
}

need_trace_cmd() {
	command -v trace-cmd >/dev/null || skip "trace-cmd is not installed"
}

# trace-cmd mounts tracefs if it can, even to convert a file.
convert() {
	if unshare -m true 2>/dev/null; then
		unshare -m trace-cmd convert "$@"
	else
		trace-cmd convert "$@"
	fi
}

@test "lines equal trace-cmd's, in each layout" {
	need_trace_cmd
	for file in "$THEIRS" "$OURS"; do
		for flag in -N -t -l -R; do
			diff <(trace-cmd report -N "$flag" -i "$file" | squeeze) <(ktrace report "$flag" "$file" | squeeze)
		done
	done
	ktrace report "$OURS" -o copy.dat
	diff <(trace-cmd report -N --ts-diff copy.dat | squeeze) <(ktrace report --ts-diff copy.dat | squeeze)
}

@test "version 6 and uncompressed files give the same lines" {
	need_trace_cmd
	ktrace report "$OURS" -o copy.dat
	convert --file-version 6 --compression none -i copy.dat -o v6.dat
	convert --compression none -i copy.dat -o none.dat 2>messages
	[[ $(<messages) != *unknown* ]]
	ktrace report "$OURS" >expected
	ktrace report v6.dat | cmp - expected
	ktrace report none.dat | cmp - expected
}

@test "a recording of this format version has every call, in order" {
	ktrace report -F "$SEEKS" --format json "$OURS" | jq .fields.offset | cmp - <(seq 0 99)
}

@test "a killed recording is readable, says so, and can be made whole" {
	run -1 --separate-stderr ktrace report -F "$SEEKS" "$FIXTURES/ktrace-killed.dat"
	[[ ${#lines[@]} == 100 && $stderr == *"unfinished at offset"* ]]
	run -1 ktrace report "$FIXTURES/ktrace-killed.dat" -o whole.dat
	run -0 ktrace report -F "$SEEKS" whole.dat
	[[ ${#lines[@]} == 100 ]]
}

@test "input comes from a flag, an operand, a pipe, a packed file or trace.dat" {
	ktrace report -i "$OURS" >expected
	cp "$OURS" trace.dat
	ktrace report </dev/null | cmp - expected
	true | ktrace report | cmp - expected
	gzip -c trace.dat | ktrace report | cmp - expected
	ktrace report - <trace.dat | cmp - expected
	gzip -c expected >text.gz
	ktrace report text.gz | cmp - expected
}

@test "a filter selects the same from a recording and from its text" {
	ktrace report "$OURS" >text
	ktrace report "$OURS" -F 'sys_enter_lseek: offset >= 90 && offset < 100' >expected
	[[ $(wc -l <expected) == 10 ]]
	ktrace report -F 'sys_enter_lseek: offset >= 90 && offset < 100' text | cmp - expected
	[[ $(ktrace report -F "$SEEKS" -v -F 'sys_enter_lseek: offset > 4' "$OURS" | wc -l) == 5 ]]
}

@test "several inputs merge by time" {
	ktrace report "$OURS" >all
	sed -n 'p;n' all >odd
	sed -n 'n;p' all >even
	ktrace report --format json -i odd -i even | jq .ts | cmp - <(ktrace report --format json all | jq .ts)
	[[ $(ktrace report odd even | grep -c '^ odd: ') == $(wc -l <odd) ]]
}

@test "dat saves the selected events for trace-cmd" {
	need_trace_cmd
	ktrace report -F 'sys_.*_lseek' "$THEIRS" | squeeze >expected
	grep -q '^other:' expected
	ktrace report -F 'sys_.*_lseek' "$THEIRS" -o part.dat
	trace-cmd report -N part.dat | squeeze | cmp - expected
	ktrace report -F 'sys_.*_lseek' "$THEIRS" --format dat --uncompressed | cat >piped.dat
	trace-cmd report -N piped.dat | squeeze | cmp - expected
}

@test "a file that lost its table of CPUs still gives its events" {
	size=$(($(stat -c %s "$THEIRS") - 300))
	head -c "$size" "$THEIRS" >cut.dat
	run -1 --separate-stderr ktrace report -F "$SEEKS" cut.dat
	[[ ${#lines[@]} == 100 && $stderr == *"truncated at offset $size"* ]]
}

@test "a truncated gzip file gives its lines and status 1" {
	ktrace report "$OURS" | gzip | head -c -8 >cut.gz
	run -1 --separate-stderr ktrace report -F "$SEEKS" cut.gz
	[[ ${#lines[@]} == 100 && $stderr == *"truncated at offset"* ]]
}

@test "a file cut anywhere in its last sections is status 1" {
	for file in "$THEIRS" "$OURS"; do
		for missing in 1 20 60 100; do
			head -c "-$missing" "$file" >cut.dat
			run -1 --separate-stderr ktrace report -F "$SEEKS" cut.dat
			[[ ${#lines[@]} == 100 && $stderr == *"truncated at offset $(stat -c %s cut.dat)"* ]]
		done
	done
}

@test "padded gzip and atrace's packed text give the plain file's lines" {
	ktrace report "$OURS" >text
	{ gzip -c text && head -c 512 /dev/zero; } >padded
	ktrace report padded >lines
	cmp lines text
	# A zlib stream is gzip's deflate data between another header and an Adler-32 sum.
	sum=$(od -An -v -tu1 -w1 text | awk 'BEGIN { a = 1 } { a = (a + $1) % 65521; b = (b + a) % 65521 }
		END { printf "\\x%02x\\x%02x\\x%02x\\x%02x", int(b / 256), b % 256, int(a / 256), a % 256 }')
	for title in 'TRACE:' $'capturing trace... done\nTRACE:'; do
		{
			printf '%s\n\x78\x9c' "$title"
			gzip <text | tail -c +11 | head -c -8
			printf %b "$sum"
		} >atrace
		ktrace report atrace >lines
		cmp lines text
	done
}

@test "a file of another kind is named for what it is" {
	printf '\xfd7zXZ\0\0' >packed
	run -1 ktrace report packed
	[[ $output == *"xz -dc"* ]]
	gzip -c "$OURS" | gzip >twice
	run -1 ktrace report twice
	[[ $output == *"packed twice"* ]]
	run -1 ktrace report "$(command -v ktrace)"
	[[ $output == *"a program"* ]]
}

@test "function_graph is drawn as a graph" {
	ktrace report "$FIXTURES/graph.dat" >graph
	[[ $(grep -c '|  vfs_write() {$' graph) == 3 ]]
	[[ $(grep -c ' us *|    write_null();$' graph) == 3 ]]
	[[ $(grep -c ' us *|  } /\* vfs_write \*/$' graph) == 3 ]]
}

@test "a pipe is printed as it arrives, and a signal ends it cleanly" {
	mkfifo in out
	ktrace report in >out 3>&- &
	pid=$!
	exec 7<out 8>in
	echo '  sh-1  [000] d..1. 5.000001: tick: n=1' >&8
	read -r -t 60 line <&7
	[[ $line == *"tick: n=1" ]]
	kill -TERM "$pid"
	wait "$pid"
}

@test "answers, formats and statistics" {
	ktrace report --summary "$OURS" | grep -q sys_enter_lseek
	ktrace report -F "$SEEKS" --by whence --sum offset --format csv "$OURS" | grep -q '100,.*4950'
	ktrace report --events -F sched_switch "$THEIRS" | grep -q '^name: sched_switch$'
	ktrace report --stat "$THEIRS" | grep -q '^other: CPU[01] data'
}

@test "mistakes say what to do" {
	run -1 ktrace report missing.dat
	[[ $output == *"missing.dat: No such file"*"ktrace record"* ]]
	run -2 ktrace report --format jsno "$OURS"
	[[ $output == *"'json'"* ]]
	run -2 ktrace report --summary --view sched "$OURS"
	run -2 ktrace report -F 'sched_switch: nope == 1' "$OURS" -o never
	[[ $output == *prev_pid* && ! -e never ]]
	ktrace report "$OURS" >text
	run -2 ktrace report text -o text.dat
	run -2 ktrace report - - <text
	run -2 ktrace report text -o text.gz
	[[ $output == *"would not be packed"* && ! -e text.gz ]]
	run -1 ktrace report "$OURS" -o /dev/full
	[[ $output == *"No space left"* ]]
}
