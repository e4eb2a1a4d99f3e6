#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# Each history has 12 naps of 50 ms, in several files; tests/fixtures/history/record.sh made them.

load ../support/bats

setup() {
	enter_scratch
	export TZ=UTC
	cp -r "$FIXTURES"/history/{record,profile} .
	files=(record/*)
}

naps() {
	ktrace report --strict --format csv --sql 'SELECT count(*) FROM sys_enter_nanosleep' "$@" | tail -n 1
}

# The time at which file $1 begins, with its date.
start_of() {
	sed -E 's,.*/(....)(..)(..)T(..)(..)(.*)Z.dat,\1-\2-\3 \4:\5:\6,' <<<"$1"
}

@test "a folder reads as one trace, in every command" {
	[ "$(naps record)" = 12 ]
	[ "$(ktrace hist -i record -e sys_enter_nanosleep --format json | jq .events)" = 12 ]
	[ "$(ktrace run -i record -e 'global n; probe kernel.trace("sys_enter_nanosleep") { n++ } probe end { println(n) }')" = 12 ]
	ktrace profile -i profile --strict --format json >out
	jq -e 'any(.functions[]; .function == "main" and .total == 12)' out
	ktrace report -o one.dat profile
	diff out <(ktrace profile -i one.dat --format json)
}

@test "clock times choose a period, and only its files are opened" {
	from=$(start_of "${files[1]}") to=$(start_of "${files[2]}") wanted=$(naps "${files[1]}")
	to=$(date -d "$to UTC - 0.000001 sec" '+%F %T.%6N')
	for file in "${files[0]}" "${files[@]:2}"; do echo spoilt >"$file"; done
	[ "$(naps record --from "$from" --to "$to")" = "$wanted" ]
	[ "$(naps record --from "${from#* }" --to "${to#* }")" = "$wanted" ]
	[ "$(TZ=Asia/Tokyo naps record --from "${from/ /T}Z" --to "${to#* }Z")" = "$wanted" ]
	[ "$(ktrace hist -i record -e sys_enter_nanosleep --from "$from" --to "$to" --strict --format json | jq .events)" = "$wanted" ]
	run -1 ktrace report record
	[ "$(grep -c 'sys_enter_nanosleep' <<<"$output")" = "$wanted" ]
}

@test "a period within a file is the same in report and in the other commands" {
	[ "$(naps record --from +125ms --to +375ms)" = \
		"$(ktrace hist -i record -e sys_enter_nanosleep --from +125ms --to +375ms --format json | jq .events)" ]
	ktrace profile -i profile --from +125ms --to +375ms --format json >out
	jq -e --argjson n "$(naps profile --from +125ms --to +375ms)" \
		'$n > 0 and $n < 12 and any(.functions[]; .function == "main" and .total == $n)' out
}

@test "--diff looks back by a time" {
	parts=(profile/*)
	from=$(start_of "${parts[1]}") to=$(start_of "${parts[2]}")
	ktrace profile -i profile --from "$from" --to "$to" --diff -100ms -o diff.folded >/dev/null
	earlier() { date -d "$1 UTC - 0.1 sec" '+%F %T.%6N'; }
	[ "$(awk '{ print $(NF - 1), $NF }' diff.folded)" = \
		"$(naps profile --from "$(earlier "$from")" --to "$(earlier "$to")") $(naps "${parts[1]}")" ]
}

@test "a missing file is a doubt, and a time outside the history an error" {
	rm "${files[1]}"
	ktrace hist -i record -e sys_enter_nanosleep --format json | jq -e 'any(.doubts[]; .kind == "gap")'
	run -2 --separate-stderr ktrace report record --to '2001-01-01 00:00'
	[[ $stderr == *'the recording begins at 20'* ]]
	run -2 --separate-stderr ktrace report record --from 2200-01-01
	[[ $stderr == *'the recording ends at 20'* ]]
	run -2 ktrace report record --from 25:61
	run -2 --separate-stderr ktrace report "$FIXTURES/lines.txt" --from 14:02
	[[ $stderr == *'does not tell the time of day'* ]]
	run -2 ktrace record -e sched --keep 1h -o h
	run -2 ktrace record -e sched --rotate soon -o h
}
