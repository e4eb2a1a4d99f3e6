# shellcheck shell=bash
# For kernel tests that need cgroups.

CGROUPS=/sys/fs/cgroup

# new_cgroups SUBGROUP...: makes a group for this test. Its folder is $G, and its path $GROUP.
new_cgroups() {
	[[ -e $CGROUPS/cgroup.procs ]] || mount -t cgroup2 none "$CGROUPS"
	# This also brings the perf_event controller on, for good.
	[[ ${BARE:-} ]] || echo +pids >"$CGROUPS/cgroup.subtree_control"
	GROUP=/test$BASHPID G=$CGROUPS/test$BASHPID
	mkdir -p "$G" "${@/#/$G/}"
}

# controllers_off -NAME...: unless the groups that a container runtime has left still use them.
controllers_off() {
	echo "$*" 2>/dev/null >"$CGROUPS/cgroup.subtree_control" || true
}

# counts_by KEY: prints "VALUE=COUNT ..." from a table in CSV in `out`, without the test's group.
counts_by() {
	awk -F, -v key="$1" -v group="$GROUP" '{ sub(/\r$/, "") }
		NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
		{ sub(group, "", $column[key]); print $column[key] "=" $column["count"] }' out |
		LC_ALL=C sort | paste -sd' '
}
