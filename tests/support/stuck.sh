# shellcheck shell=bash
# For tests of why a process is stuck.

# In filters, $t is the threads by name, and holders(NAME) the names of those that one waits for.
# shellcheck disable=SC2016
STUCK_JQ='def holders($name): . as $all | (.threads[] | select(.comm == $name).tid) as $tid |
	[$all.waits[] | select(.tid == $tid).holder | sub(" .*"; "")];
	(.threads | map({(.comm): .}) | add) as $t | '

stuck_so() {
	run_ok ktrace why -x "$1" -d "${WATCH:-20ms}" --format json
	[[ $(jq "$STUCK_JQ $2" out) == true ]]
}

# assert_stuck PID FILTER: the process may take a moment to get there. The answer is left in `out`.
assert_stuck() {
	eventually stuck_so "$@"
}

# stuck_as 'WORKLOAD ARGS' FILTER: starts the workload, checks the answer, and ends it.
stuck_as() {
	# shellcheck disable=SC2086
	stuck $1 &
	assert_stuck $! "$2"
	end_stuck $!
}

end_stuck() {
	kill -KILL "$1"
	wait "$1" || true
}

# shellcheck disable=SC2016
MUTEX_CYCLE='holders("teller") == ["auditor"] and holders("auditor") == ["teller"] and
	holders("stuck") == ["teller"] and [$t.stuck.kind, $t.stuck.cycle] == ["join", null] and
	[$t.teller, $t.auditor | .function, .object, .cycle] ==
	["transfer", "mutex journal", 1, "audit", "mutex accounts", 1]'

check_stuck_deadlock() {
	stuck_as "deadlock $1" ".verdict == \"deadlock\" and $MUTEX_CYCLE"
}

# check_stuck_on_child 'WORKLOAD ARGS' KIND: it waits for its child, which sleeps.
check_stuck_on_child() {
	stuck_as "$1" "\$t.stuck.kind == \"$2\" and holders(\"stuck\") == [\"child\"] and
		\$t.child.kind == \"timer\" and (.verdict | test(\"deadlock\") | not)"
}

# A profile of threads that never wake, and the same from its recording.
check_profile_of_sleepers() {
	local mode
	stuck deadlock &
	assert_stuck $! '.verdict == "deadlock"'
	for mode in "$@"; do
		run_ok ktrace profile "$mode" -x $! -d 100ms -o live.folded -o run.dat
		assert_has live.folded '^teller;.*;transfer;.*;do_futex;.*\[asleep since before tracing\] [0-9]{9,}$'
		assert_has live.folded '^auditor;.*;audit;'
		assert_count live.folded . 3
	done
	end_stuck $!
	run_ok ktrace profile -i run.dat -o saved.folded
	cmp live.folded saved.folded
}
