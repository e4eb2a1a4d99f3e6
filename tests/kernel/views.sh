# shellcheck shell=bash

answer() {
	ktrace report --format json "${@:2}" | jq -c "$1"
}

test_views_count_a_known_workload_in_a_recording_and_its_text() {
	local input
	run_ok ktrace record -e raw_syscalls -e syscalls:sys_enter_write -e syscalls:sys_exit_write \
		-- dd if=/dev/zero of=/dev/null bs=7 count=123 status=none
	ktrace report >trace.txt
	for input in trace.dat trace.txt; do
		assert_eq "$(answer '.syscalls[]|select(.syscall=="write")|[.calls,.errors]' \
			--view syscalls "$input")" '[123,0]'
		assert_eq "$(answer '[.rows[]|[.fd,.count,.sum]]' \
			-F 'sys_enter_write: count == 7' --by fd --sum count "$input")" '[[1,123,861]]'
	done
}
