# shellcheck shell=bash

# Valgrind counts the realloc that fails, which allocates nothing.
test_totals_agree_with_valgrind() {
	local theirs
	need valgrind
	valgrind --soname-synonyms=somalloc=NONE --run-libc-freeres=no --run-cxx-freeres=no allocates-linked 2>valgrind.txt
	theirs=$(tr -d , <valgrind.txt | sed -nE 's/.*in use at exit: ([0-9]+) bytes in ([0-9]+).*/\1 \2/p
		s/.*usage: ([0-9]+) allocs [0-9]+ frees ([0-9]+) bytes.*/\1 \2/p' | xargs)
	read -r leaked blocks calls bytes <<<"$theirs"
	run_ok ktrace heap --format json -- allocates-linked
	assert_json out "[.leaked_bytes, .leaked_blocks, .allocations, .allocated_bytes] ==
		[$leaked, $blocks, $((calls - 1)), $((bytes - (1 << 60)))]"
}

test_lost_events_make_the_totals_inexact() {
	run_ok ktrace heap --format json -b 128k --stack-size 50k -- allocates-linked busy 20000 1
	assert_json out '.exact == (.allocations >= 20000 and .notes == null)'
	assert_json out '.exact or any(.notes[]; test("events were lost"))'
}
