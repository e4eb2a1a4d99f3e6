# shellcheck shell=bash
# Every program under every comparison.
# shellcheck source=tests/peers/compare.bash
. "$TOP/tests/peers/compare.bash"

# perf loses a setuid program at its exec, so getrusage checks a profile of its faults instead.
test_setuid_functions() {
	local alone=1 faults
	run_ok program_setuid /usr/bin/time -o faults -f %R
	faults=$(<faults)
	run_ok program_setuid ktrace profile --format json -e page-faults --user nobody --
	assert_doubts out truncated-stacks # of the faults that make the stack grow
	assert_near "$(jq .total out)" "$faults" 25 0 "the number of faults" # GNU time adds the fork's
	assert_json out 'any(.functions[]; .module | test("libmount"))'
}

# Go has no malloc, and nothing can be preloaded into it. Zero would be a wrong answer.
test_gofmt_heap() {
	local alone=1
	run program_gofmt watch_by_ktrace
	assert_json out '(.exact | not) and any(.doubts[]; .kind == "allocator")'
}

for program in xz git make nginx redis postgres python node gofmt setuid; do
	for comparison in calls stat sched wall functions heap misuse; do
		declare -F "test_${program}_$comparison" >/dev/null && continue
		eval "test_${program}_$comparison() { compare_$comparison $program; }"
		made_tests+=("test_${program}_$comparison")
	done
done
