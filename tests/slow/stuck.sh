# shellcheck shell=bash disable=SC2016
# shellcheck source=tests/support/stuck.sh
. "$TOP/tests/support/stuck.sh"
# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

test_a_deadlock_and_its_profile() {
	check_stuck_deadlock protect
	check_profile_of_sleepers --off-cpu
}

test_a_throttled_and_then_frozen_cgroup() {
	new_cgroups inner
	echo +cpu >"$CGROUPS/cgroup.subtree_control"
	stuck spin &
	echo $! >"$G/inner/cgroup.procs"
	echo '2000 50000' >"$G/cpu.max"
	WATCH=300ms assert_stuck $! "\$t.stuck.kind == \"throttled\" and (\$t.stuck.object | test(\"$GROUP,\"))"
	echo 1 >"$G/cgroup.freeze"
	assert_stuck $! "all(.threads[]; .object == \"frozen cgroup $GROUP to be thawed\")"
	end_stuck $!
	rmdir "$G/inner" "$G"
	echo -cpu >"$CGROUPS/cgroup.subtree_control"
}

test_a_slow_disk() {
	new_cgroups
	echo +io >"$CGROUPS/cgroup.subtree_control"
	echo "$(</sys/block/vda/dev) rbps=4096" >"$G/io.max"
	(
		echo $BASHPID >"$G/cgroup.procs"
		exec dd if=/dev/vda of=/dev/null bs=1M count=1 iflag=direct status=none
	) &
	assert_stuck $! '[$t.dd | .kind, .state, .object] == ["disk", "uninterruptible", "the disk under /dev/vda"]'
	echo "$(</sys/block/vda/dev) rbps=max" >"$G/io.max"
	wait $!
	rmdir "$G"
	echo -io >"$CGROUPS/cgroup.subtree_control"
}
