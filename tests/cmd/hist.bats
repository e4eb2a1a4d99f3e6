#!/usr/bin/env bats
# hist over recordings, beside report --by.

load ../support/bats

OURS=$FIXTURES/ktrace-v7.dat

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	cat >t <<-'END'
		a-10 (   10) [000] .... 1.000000: begin: job=1 size=5
		b-11 (   10) [000] .... 1.010000: begin: job=2 size=-3
		a-10 (   10) [000] .... 1.030000: end: job=2
		c-20 (   20) [001] .... 1.150000: end: job=1
	END
}

rows() {
	ktrace "$1" --format json "${@:2}" | jq -c '.rows | map([.[]][0:3])'
}

@test "hist filters, sums and distributes a recording's events" {
	[[ $(rows hist -i "$OURS" -e sys_enter_lseek -f 'whence == 0 && offset < 100 && comm == counted' \
		--by comm --dist offset) == '[["counted",100,4950]]' ]]
	[[ $(rows hist t -e begin --by tgid --sum size) == '[[10,2,2]]' ]]
	[[ $(rows hist t -e begin -e end --by tgid) == '[["begin",10,2],["end",10,1],["end",20,1]]' ]]
}

@test "hist pairs a recording's events, with keys from either end" {
	[[ $(rows hist t --begin '*:begin:job' --end '*:end:job' --by size) == \
		'[[5,1,150000000],[-3,1,20000000]]' ]]
}

@test "a recording's intervals go by its own clock" {
	[[ $(ktrace hist t -e begin,end -I 100ms --format json | jq -cs 'map(.events)') == '[3,1]' ]]
}

@test "hist and report take each other's keys" {
	local key
	for key in tid tgid event common_tgid common_preempt_count 'args[0]' 'args[0].hex' id.syscall; do
		diff <(rows hist -i "$FIXTURES/syscalls.dat" -e sys_enter --by "$key" | jq -c 'sort | .[][0:2]') \
			<(rows report "$FIXTURES/syscalls.dat" -F sys_enter --by "$key" | jq -c 'sort | .[][0:2]')
	done
	[[ $(rows report "$FIXTURES/syscalls.dat" -F sys_enter --by id.syscall) == *'"getppid",25,'* ]]
}

@test "what a recording lacks is named" {
	run -2 ktrace hist t -e begin --by sise
	[[ $output == *"no field 'sise'"*size* ]]
	run -2 ktrace hist t --begin '*:begin:size' --end '*:end:size'
	[[ $output == *"end has no field 'size'"* ]]
	run -1 ktrace report t --by stack
	[[ $output == *'record -T'* ]]
	run -2 ktrace hist t -e begin -- true
	run -0 ktrace hist t -e begin,end --by size
	[[ $output == *'lack of these fields: 2.'* ]]
}
