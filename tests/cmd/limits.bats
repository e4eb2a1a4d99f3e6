#!/usr/bin/env bats
# Oversized input is refused with a reason, in 256 MB and little CPU time.
load ../support/bats

capped() {
	(ulimit -v 262144 -t 5 && exec ktrace "$@")
}

# refused STATUS REGEX ARGUMENT...
refused() {
	run capped "${@:3}"
	[[ $status == "$1" && $output =~ $2 && $output != *"out of memory"* ]] ||
		{ echo "status $status: ${output:0:300}"; return 1; }
}

# repeat TEXT COUNT
repeat() {
	yes "$1" | head -n "$2" | tr -d '\n'
}

@test "a deep or long filter is refused" {
	local text=$FIXTURES/lines.txt
	refused 2 'levels of nesting' report -F "$(repeat '(' 100000)" "$text"
	refused 2 'levels of nesting' report -F "$(repeat '!' 100000)pid" "$text"
	refused 2 'operators and values' report -F "$(repeat 'pid+' 20000)1" "$text"
	refused 2 'repetition' report -F "comm =~ 'a$(repeat '\{9\}' 20)'" "$text"
	refused 2 'repetition' report -F "a$(repeat '\+' 100)" "$text"
}

@test "a deep script is refused" {
	{ echo 'probe begin { x ='; repeat '(' 200000; } >parentheses.kt
	{ echo 'probe begin'; repeat '{' 200000; } >blocks.kt
	{ echo 'probe begin { x = 1'; repeat '+1' 200000; echo '}'; } >sum.kt
	for script in *.kt; do refused 2 'nest|deep|limit' explain "$script"; done
}

@test "oversized counts and sizes in a trace.dat are refused" {
	printf '\027\010\104tracing6\0\0\010\0\020\0\0header_page\0\377\377\377\377\377\377\377\177' >size.dat
	refused 1 'size.dat' report size.dat
	printf '\027\010\104tracing7\0\0\010\0\0\0\200none\0\0\377\377\377\377\377\377\377\177' >page.dat
	refused 1 'page.dat' report page.dat
}

@test "text with endless kinds of event is refused" {
	seq -f 'a-1 [000] 1.0: e%.0f: x=1' 20000 >kinds.txt
	refused 1 'kinds of event' report --summary kinds.txt
}

@test "a compression bomb is refused" {
	command -v zstd >/dev/null || skip "zstd is not installed"
	head -c 32M /dev/zero | zstd -q >zeros.zst
	yes '' | head -c 32M | zstd -q >lines.zst
	mapfile -t zeros < <(yes zeros.zst | head -n 2000)
	cat "${zeros[@]}" >bomb-text.zst
	{ printf '\027\010\104tracing6\0' | zstd -q; cat bomb-text.zst; } >bomb-dat.zst
	cat "${zeros[@]/zeros/lines}" >bomb-lines.zst
	for bomb in bomb-*.zst; do refused 1 "$bomb" report "$bomb"; done
}
