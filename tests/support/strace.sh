# shellcheck shell=bash
# Comparing `ktrace syscalls -v` with strace.

# compare_with_strace COMMAND...
# Both trace one run, so nothing is normalised: a call agrees if all its arguments have the same
# text. Sets $calls and $agreed, and leaves strace's lines for the other calls in the file `differ`.
compare_with_strace() {
	local file
	rm -f theirs.*
	run_ok ktrace syscalls -v -e '!ptrace,process_vm_readv' --format json -- \
		strace -ff -qq -e signal=none -o theirs sh -c '"$@" >/dev/null' sh "$@"
	jq -r '"\(.tid) \(.event[8:])(\(.args))"' out | LC_ALL=C sort >ours
	for file in theirs.*; do
		sed -E "s/^(.*\)) += [-?0-9].*/${file#*.} \1/" "$file"
	done | LC_ALL=C sort >theirs
	LC_ALL=C comm -13 ours theirs >differ
	calls=$(wc -l <theirs)
	agreed=$((calls - $(wc -l <differ)))
}

# assert_agrees_with_strace LEAST_CALLS COMMAND...
assert_agrees_with_strace() {
	local least=$1 calls agreed
	shift
	compare_with_strace "$@"
	echo "$agreed of $calls calls agree"
	((calls >= least)) || fail "strace saw only $calls calls"
	((100 * agreed >= 95 * calls)) || fail "only $agreed of $calls calls agree; the others: $(cat differ)"
}
