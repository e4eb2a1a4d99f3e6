# shellcheck shell=bash
# shellcheck source=tests/peers/compare.bash
. "$TOP/tests/peers/compare.bash"

# Valgrind counts the realloc that fails, which allocates nothing.
test_totals_agree_with_valgrind() {
	local theirs
	need valgrind
	valgrind --soname-synonyms=somalloc=NONE --run-libc-freeres=no --run-cxx-freeres=no allocates-linked 2>valgrind.txt
	theirs=$(tr -d , <valgrind.txt | sed -nE 's/.*in use at exit: ([0-9]+) bytes in ([0-9]+).*/\1 \2/p
		s/.*usage: ([0-9]+) allocs [0-9]+ frees ([0-9]+) bytes.*/\1 \2/p' | xargs)
	read -r leaked blocks calls bytes <<<"$theirs"
	run_ok ktrace heap --probes --format json -- allocates-linked
	assert_json out "[.leaked_bytes, .leaked_blocks, .allocations, .allocated_bytes] ==
		[$leaked, $blocks, $((calls - 1)), $((bytes - (1 << 60)))]"
}

test_lost_events_make_the_totals_inexact() {
	run_ok ktrace heap --probes --format json -b 128k --stack-size 50k -- allocates-linked busy 20000 1
	assert_json out '.exact == (.allocations >= 20000 and .notes == null)'
	assert_json out '.exact or any(.notes[]; test("events were lost"))'
}

# The copy of libc keeps the probes out of the file that the rest of the machine runs.
test_probes_and_the_preloaded_recorder_give_the_same_totals() {
	local way
	for way in probes preload; do
		run_ok with_own_libraries ktrace heap --$way --format json -- allocates
		assert_json out ".exact and .recorded_by == \"$way\""
		jq '[.allocations, .frees, .allocated_bytes, .peak_bytes, .leaked_bytes, .temporary, .reallocs,
			([.sites[].callers] | sort)]' out >$way
	done
	assert_eq "$(<preload)" "$(<probes)" "the totals"
}

test_probes_are_chosen_where_nothing_can_be_preloaded() {
	run_ok with_own_libraries ktrace heap --format json -- allocates-static
	assert_has err 'recording by probes, since .*allocates-static is static'
	run_ok with_own_libraries ktrace heap --format json -- env allocates-linked
	assert_has err 'recording by probes, since .*allocates-linked has an allocator of its own'
	assert_json out '.recorded_by == "probes" and any(.sites[]; .function == "churn")'
}
