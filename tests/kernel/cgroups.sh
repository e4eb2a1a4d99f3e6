# shellcheck shell=bash
# quick run: 6.12
# The process table's cgroups: as keys, in filters, scripts and flame graphs, live and recorded.
# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

test_cgroups_follow_moves_and_births() {
	BARE=1 new_cgroups a crun-web.scope/inner born
	local steps=(join "$G/a" thread 7 calls 10 clone "$G/born" 5 join "$G/crun-web.scope/inner" calls 20)
	run_ok ktrace hist -e sys_enter_getppid --by cgroup --format csv -- joins "${steps[@]}"
	assert_eq "$(counts_by cgroup)" '/a=10 /born=5 /crun-web.scope/inner=27'

	run_ok ktrace record -o run.dat -e sys_enter_getppid -- joins "${steps[@]}"
	run_ok ktrace report run.dat --by container --format csv
	assert_eq "$(counts_by container)" '=15 web=27'
	run_ok ktrace report run.dat -F 'sys_enter_getppid: cgroup ~ "*/born"'
	assert_count out getppid 5
	run_ok ktrace run -i run.dat -e 'probe kernel.trace("sys_enter_getppid") { println(container(), " ", cgroup()) }'
	assert_count out "^web $GROUP/crun-web.scope/inner\$" 27
}

test_cgroups_follow_a_move_by_another_task() {
	BARE=1 new_cgroups a b
	joins join "$G/a" touch ready await go calls 3 touch half await moved calls 4 &
	local pid=$!
	eventually test -e ready
	start_ktrace -e sys_enter_getppid -f 'common_cgroup ~ "*/b"' -x $pid
	: >go
	eventually test -e half
	echo $pid >"$G/b/cgroup.procs"
	: >moved
	wait
	assert_count out getppid 4
}

test_cgroups_are_roots_of_flame_graphs() {
	BARE=1 new_cgroups runc-db.scope
	run_ok ktrace profile -e sys_enter_getppid --root container -o out.folded -- \
		joins calls 2 join "$G/runc-db.scope" calls 3
	assert_has out.folded '^\[host\];joins;.*work.* 2$'
	assert_has out.folded '^db;joins;.*work.* 3$'
}
