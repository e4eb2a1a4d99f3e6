# shellcheck shell=bash
# --rotate and --keep, and reading the folder that they make.

# offsets INPUT [FLAG...]: the count, sum, least and greatest of the offsets that `counted seek` gave.
offsets() {
	ktrace report --strict --format csv --sql 'SELECT count(DISTINCT offset), count(*), sum(offset)
		FROM sys_enter_lseek WHERE fd > 1000' "$@" | tail -n 1
}

has_twenty_from() {
	[[ $(offsets h --from "$1" 2>/dev/null) == 20,20,190 ]]
}

has_two_files() {
	[[ $(find h -type f | wc -l) == 2 ]]
}

test_no_event_is_lost_or_doubled() {
	local file sum=0
	run_ok ktrace record -b 32M -e syscalls:sys_enter_lseek --rotate 64KiB -o h -- counted seek 60000
	assert_eq "$(stat -c %a h)" 700
	assert_between "$(find h -type f | wc -l)" 3 200 'the number of files'
	assert_eq "$(find h -type f -size +128k)" ''
	assert_eq "$(offsets h)" 60000,60000,1799970000
	for file in h/*; do
		run_ok ktrace report --strict --format json --by comm -F 'sys_enter_lseek: fd > 1000' "$file"
		assert_json out 'all(.rows[]; .comm == "counted")'
		sum=$((sum + $(jq '[.rows[].count] | add // 0' out)))
	done
	assert_eq $sum 60000 'the sum of the files'
	ktrace report -o whole.dat h
	assert_eq "$(offsets whole.dat)" 60000,60000,1799970000
}

test_keeps_the_newest_within_the_limit() {
	mkdir h
	echo mine >h/notes.dat
	run_ok ktrace record -b 32M -e syscalls:sys_enter_lseek --rotate 1h --keep 256KiB -o h -- counted seek 200000
	assert_between "$(cat h/* | wc -c)" 64000 262144 'the size of the folder'
	assert_eq "$(<h/notes.dat)" mine
	run_ok ktrace report --format json --sql 'SELECT max(offset) AS last, min(offset) + count(*) AS next
		FROM sys_enter_lseek WHERE fd > 1000' h
	assert_json out '.exact and .rows == [{last: 199999, next: 200000}]'
	run_ok ktrace record -e syscalls:sys_enter_nanosleep --rotate 100ms --keep 300ms -o h -- counted nap 24
	assert_between "$(find h -name '*Z.dat' | wc -l)" 2 5 'the number of files'
}

test_each_file_of_a_profile_names_its_frames() {
	local file calls=0
	run_ok ktrace profile -e syscalls:sys_enter_nanosleep --rotate 100ms -o h -- counted nap 12
	run_ok ktrace profile -i h --format json
	assert_json out '.total == 12 and any(.functions[]; .function == "make_calls" and .total == 12)'
	for file in h/*; do
		ktrace profile -i "$file" --format json >out 2>err || continue
		calls=$((calls + $(jq '.functions[] | select(.function == "make_calls") | .total' out)))
	done
	assert_eq $calls 12
}

test_reads_while_it_records_and_after_a_restart() {
	local flags=(record -e syscalls:sys_enter_lseek --rotate 1h -o h)
	run_ok ktrace "${flags[@]}" -- counted seek 10
	start_ktrace "${flags[@]}" -- sh -c 'counted seek 20; exec sleep 100'
	eventually has_two_files
	eventually has_twenty_from "$(find h -type f -printf '%f\n' | sort | sed -nE '$s/(....)(..)(..T..)(..)(.*Z).*/\1-\2-\3:\4:\5/p')"
	ktrace "${flags[@]}" -- true 2>second && fail 'two runs shared a folder'
	assert_has second 'another run is recording'
	stop_ktrace
	run_ok ktrace hist -i h -e sys_enter_lseek -f 'fd > 1000' --format json
	assert_json out '.events == 30 and any(.doubts[]; .kind == "gap")'
}
