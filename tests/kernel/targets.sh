# shellcheck shell=bash disable=SC2154
# quick run: 6.12
# Targets other than a command or a pid: names, process trees, cgroups, units and containers.
# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

ID=3f4e5d6c7b8a99a8b7c6d5e4f3021120a1b2c3d4e5f60718293a4b5c6d7e8f90

# Makes 1111 calls in $G/in and below it, and 10000 elsewhere, once the file `go` exists.
start_crowd() {
	mkdir -p "$G/in/below" "$G/out"
	joins join "$G/in" touch member await go calls 1 join "$G/out" calls 2000 &
	crowd=($!)
	joins thread 4 touch outsider await go calls 3000 join "$G/in/below" calls 6 &
	crowd+=($!)
	eventually test -e member -a -e outsider
}

finish_crowd() {
	joins clone "$G/in" 100 clone "$G/out" 4000
	: >go
	wait "${crowd[@]}"
	joins calls 1000 join "$G/in" calls 1000
	rm go member outsider
}

# On a fresh kernel, perf cannot tell cgroups apart.
test_a_bare_cgroup_is_followed_too() {
	BARE=1 new_cgroups in
	run_ok ktrace stat -e syscalls:sys_enter_getppid -e "uprobe:$WORKLOADS/joins:work" --cgroup "$G/in" -- \
		joins calls 5 clone "$G/in" 20 join "$G/in" calls 300 join "$G" calls 7
	assert_count out '\b320\b' 2
}

test_a_joiner_s_first_call_is_shown_with_its_data() {
	new_cgroups in
	run_ok ktrace syscalls -e write --cgroup "$G/in" -- \
		bash -c "printf before; echo \$\$ >$G/in/cgroup.procs; printf after >kept"
	assert_lacks err .
	assert_count out ' write\(1, [^,]*, 6\) = 6' 0
	assert_count out ' write\(1, [^,]*, 5\) = 5' 1
	if kernel_has hist; then assert_has out ' write\(1, "after", 5\)'; fi
}

test_a_cgroup_is_followed_by_every_kind_of_event() {
	new_cgroups
	start_crowd
	start_ktrace -e sys_enter_getppid -e "uprobe:$WORKLOADS/joins:work" -l '*sys_getppid' \
		--cgroup "$GROUP/in" --strict
	finish_crowd
	stop_ktrace
	assert_status 0
	assert_count out sys_enter_getppid 1111
	assert_count out ' work: ' 1111
	assert_count out 'function: .*sys_getppid' 1111
}

test_a_cgroup_is_followed_by_tables_and_counters() {
	new_cgroups
	start_crowd
	start_ktrace hist -e sys_enter_getppid --by cgroup --format csv --cgroup "$G/in/" --strict
	finish_crowd
	rmdir "$G/in/below" "$G/in" # which ends the run
	wait "$ktrace_pid"
	assert_eq "$(counts_by cgroup)" '/in/below=10 /in=1101'

	mkdir "$G/web.service"
	run_ok ktrace stat -e syscalls:sys_enter_getppid --unit web -- \
		joins calls 5 clone "$G/web.service" 20 join "$G/web.service" calls 300 join "$G" calls 7
	assert_has out '\b320\b.*getppid|getppid.*\b320\b'
}

test_a_trigger_on_a_cgroup_says_what_it_misses() {
	need_kernel hist
	new_cgroups in
	start_ktrace -e sys_enter_getppid -R hist:keys=common_pid.execname --cgroup "$GROUP/in"
	joins calls 50
	joins join "$G/in" touch joined await go calls 30 &
	local pid=$!
	eventually grep -q 'joined the group' err
	: >go
	wait $pid
	stop_ktrace
	assert_has out 'Hits: 30$'
}

test_children_and_names() {
	cp "$WORKLOADS/joins" a-server-with-a-long-name
	./a-server-with-a-long-name fork fork touch ready await go calls 10 &
	local pid=$!
	eventually test -e ready
	run_ok ktrace stat -x $pid -d 1ms
	assert_has err 'leaves out 3 children.*--children'
	run_ok ktrace stat -x a-server-with-a-long-name -d 1ms
	assert_lacks err children
	start_ktrace -e sys_enter_getppid -e "uprobe:$PWD/a-server-with-a-long-name:work" -x $pid --children
	: >go
	wait
	assert_count out sys_enter_getppid 40
	assert_count out ' work: ' 40
}

# Children are born all through the set-up, and each makes its calls after it.
test_children_born_during_the_set_up() {
	(
		count=0
		until [[ -e enough ]] || ((count == 40)); do
			joins await go calls 1 &
			count=$((count + 1))
			sleep 0.05
		done
		echo $count >count
		wait
	) &
	start_ktrace -e sys_enter_getppid -f 'comm == joins' -x $! --children
	: >enough
	: >go
	wait
	assert_count out getppid "$(<count)"
}

test_attaching_in_a_pid_namespace() {
	new_cgroups in
	cat >inside <<-'END'
		. "$TOP/tests/support/assert.sh"
		joins join "$1" thread 5 fork touch ready await go calls 100 &
		eventually test -e ready
		start_ktrace -e sys_enter_getppid -e "uprobe:$WORKLOADS/joins:work" "${@:2}"
		joins calls 7
		: >go
		eventually awk '/ work: / { n++ } END { exit n < 205 }' out
		kill "$ktrace_pid" 2>/dev/null
		wait
		rm go ready
	END
	for target in '-x joins' "--cgroup $GROUP/in"; do
		# shellcheck disable=SC2086
		unshare -pf --mount-proc bash inside "$G/in" $target
		assert_count out 'joins-.*sys_enter_getppid' 205
		assert_count out 'joins-.* work: ' 205
	done
}

# start_container STEP...: runs `joins` as /usr/bin/app, with files of its own, as Docker would.
start_container() {
	local file
	need "${RUNTIME:=crun}"
	new_cgroups
	mkdir -p root/{usr/bin,proc,dev}
	for file in $(ldd "$WORKLOADS/joins" | grep -o '/[^ ]*'); do cp --parents -L "$file" root; done
	cp "$WORKLOADS/joins" root/usr/bin/app
	jq -n --arg group "$GROUP/docker-$ID.scope" '{
		ociVersion: "1.0.0", root: {path: "root"},
		process: {cwd: "/", user: {uid: 0, gid: 0}, args: (["/usr/bin/app", "touch", "ready"] + $ARGS.positional)},
		mounts: [{destination: "/proc", type: "proc", source: "proc"},
			{destination: "/dev", type: "tmpfs", source: "tmpfs"}],
		linux: {cgroupsPath: $group, namespaces: [{type: "pid"}, {type: "mount"}, {type: "cgroup"}]}
	}' --args "$@" >config.json
	"$RUNTIME" --root "$PWD/state" run "$ID" &
	eventually test -e root/ready
}

test_a_container_has_its_own_files() {
	start_container await go calls 100
	run ktrace -e uprobe:/usr/bin/bash:main --container "${ID::4}"
	assert_status 2
	assert_has err 'the target has no program'
	start_ktrace hist -e uprobe:/usr/bin/app:work -e uprobe:libc:syscall --by container --container "${ID::12}"
	joins calls 1000
	"$RUNTIME" --root "$PWD/state" exec "$ID" /usr/bin/app calls 20
	: >root/go
	wait
	assert_count out "\\b120\\b.*$ID|$ID.*\\b120\\b" 2
}

# The reader is held up, so that the container has gone before its first record is read.
test_a_container_is_symbolised_after_its_exit() {
	start_container await go calls 3
	local container=$!
	start_ktrace profile -e sys_enter_getppid --root container -o out.folded --container "${ID::12}"
	kill -STOP "$ktrace_pid"
	: >root/go
	wait $container
	kill -CONT "$ktrace_pid"
	wait
	assert_has out.folded "^$ID;app;.*main;.*work;.* 3\$"
}

test_groups_that_cannot_be_found() {
	new_cgroups "docker/$ID" "docker/${ID::63}1" nginx.service
	run ktrace -e sched --container "${ID::5}"
	assert_status 2
	assert_has err 'starts both'
	run ktrace -e sched --unit ngnix
	assert_has err "did you mean 'nginx.service'"
	run ktrace -e sched --cgroup /tmp
	assert_has err 'no cgroup has the path'
	run ktrace -e sched --unit nginx -x 1
	assert_has err 'not both'
	rmdir "$G"/docker/*/ "$G/nginx.service"
}
