# shellcheck shell=bash
# ktrace heap on `allocates`: 100 of 100 bytes, 3 of 1,111 never freed, 4 of 250,000 at once,
# reallocs to 10, 200,000 and 30, and aligned blocks of 128, 512, 1,024 and 2,048.

test_totals_are_exact_and_come_back_from_a_recording() {
	run_ok ktrace heap --probes --format json -o heap.dat -- allocates
	assert_json out '[.allocations, .frees, .allocated_bytes, .peak_bytes, .leaked_bytes, .exact] ==
		[114, 111, 1217085, 1003333, 3333, true]'
	assert_json out 'def sum(f; k): [.sites[] | select(.function == f)[k]] | add;
		sum("forget"; "leaked_bytes") == 3333 and sum("hold_peak"; "peak_bytes") == 1000000 and
		sum("churn"; "allocations") == 100 and sum("churn"; "peak_bytes") == 0 and
		all(.sites[]; any(.detail[]; startswith("main "))) and ([.timeline[].bytes] | max) == 1003333 and
		(.mmap_sites[0] | [.function, .allocated_bytes, .leaked_bytes]) == ["map", 8388608, 2097152]'
	chmod 644 heap.dat
	setpriv --reuid 1234 ktrace heap -i heap.dat --format json | cmp - out
	run_ok ktrace heap -i heap.dat --by leaked -o leaks.folded
	assert_has leaks.folded '^allocates;.*main;forget;.*malloc [0-9]+$'
	assert_has out 'forget \(allocates.c:[0-9]+\) < main'
}

# On one CPU, a parent and its child would trade their perf events, and with them their probes.
test_probes_outlive_a_child() {
	run_ok taskset 1 ktrace heap --probes --format json -- allocates relay
	assert_json out '[.sites[] | select(.function == "churn").allocations] | add == 2000'
	run_ok taskset 1 ktrace heap --probes --format json -c 'allocates relay; true'
	assert_json out '.exact == false or ([.sites[] | select(.function == "churn").allocations] | add == 2000)'
	kernel_is 5.10 6.1 || assert_json out .exact
}

test_threads_and_children_are_followed() {
	run_ok ktrace heap --probes --format json -- allocates family
	assert_json out 'def sum(f; k): [.sites[] | select(.function == f)[k]] | add;
		sum("hand_over"; "allocations") == 400 and sum("forget"; "leaked_bytes") == 3333 and
		sum("family"; "allocated_bytes") == 10000 and sum("family"; "leaked_bytes") == 0'
}

test_probes_and_the_preloaded_recorder_agree() {
	local job way
	for job in allocates 'misuses keep grow'; do
		for way in probes preload; do
			run_ok ktrace heap --$way --format json -c "$job"
			assert_json out ".exact and .recorded_by == \"$way\""
			jq '[.allocations, .frees, .allocated_bytes, .leaked_bytes, .temporary, .reallocs,
				([.sites[] | select(.function | IN("churn", "keep", "grow")).callers] | unique)]' out >$way
		done
		assert_eq "$(<preload)" "$(<probes)" "the totals of $job"
	done
}
