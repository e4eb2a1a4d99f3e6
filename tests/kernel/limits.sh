# shellcheck shell=bash
# quick run: 6.12
# CPU quotas and memory limits, against what the cgroup's own files count.
# shellcheck source=tests/support/cgroups.sh
. "$TOP/tests/support/cgroups.sh"

# The work runs one level below the limit, where the controllers are off.
limited() {
	new_cgroups inner
	echo +cpu +memory >"$CGROUPS/cgroup.subtree_control"
	echo '20000 100000' >"$G/cpu.max"
	cat >spin <<-END
		echo \$\$ >$G/inner/cgroup.procs
		end=\$((\${EPOCHREALTIME/./} + \$1 * 1000000))
		while ((\${EPOCHREALTIME/./} < end)); do :; done
	END
}

unlimited() {
	rmdir "$G/inner" "$G"
	controllers_off -cpu -memory
}

throttled_ns() {
	echo $(($(sed -n 's/^throttled_usec //p' "$G/cpu.stat") * 1000))
}

# assert_throttled NANOSECONDS: within a tenth of what cpu.stat has gained since the last call.
assert_throttled() {
	local want=$(($(throttled_ns) - ${counted:-0}))
	counted=$((${counted:-0} + want))
	assert_between "$want" 500000000 60000000000 "cpu.stat's time"
	assert_between "$1" $((want * 9 / 10)) $((want * 11 / 10)) 'the throttled time'
}

test_throttled_time_agrees_with_cpu_stat() {
	limited
	run_ok ktrace profile --wall --format json -o wall.folded -- taskset 1 bash spin 2
	assert_throttled "$(jq '[.threads[].throttled_ns] | add' out)"
	assert_has wall.folded '\[throttled by its cgroup\] [0-9]+$'
	run_ok ktrace record -e sched:sched_switch -e sched:sched_waking -- taskset 1 bash spin 2
	run_ok ktrace report --view sched --format json
	assert_throttled "$(jq '[.tasks[] | select(.comm == "bash").throttled_ns] | add' out)"
	run_ok ktrace run throttled -a -- taskset 1 bash spin 2
	assert_throttled "$(awk -v group="$GROUP" '$4 == "bash" && $5 == group { print $2 "000000" }' out)"
	unlimited
}

test_top_shows_limits_command_lines_and_parents() {
	limited
	echo 64M >"$G/memory.max"
	start_ktrace top --format json --tree -I 60
	ktrace top --by cgroup --format json -I 60 >cgroups &
	local groups=$!
	mkfifo hold
	sleep 1
	taskset 1 bash -c '. ./spin 2; : >spun; read -r <hold' 'a long name' &
	eventually test -e spun
	kill $groups
	wait $groups
	stop_ktrace
	assert_json out ".. | objects | select(.pid == $BASHPID).children[] | select(.pid == $!) |
		.cmdline == \"bash -c . ./spin 2; : >spun; read -r <hold a long name\""
	assert_throttled "$(jq ".interval_ns * (.. | objects | select(.pid == $!).throttled_percent) / 100 | floor" out)"
	counted=0
	assert_throttled "$(jq ".interval_ns * (.cgroups[] | select(.cgroup == \"$GROUP\").throttled_percent) / 100 | floor" cgroups)"
	assert_json cgroups ".cgroups[] | select(.cgroup == \"$GROUP\") | .cpu_percent > 0 and
		[.cpu_limit_percent, .memory_limit_bytes, .oom_kills] == [20, 67108864, 0]"
	echo >hold
	wait $!
	unlimited
}

test_oomkill_names_the_victim_the_limit_and_who_asked() {
	limited
	echo max >"$G/cpu.max"
	echo 16M >"$G/memory.max"
	start_ktrace run oomkill
	# The sleeper is the one to go first.
	bash -c "echo \$\$ >$G/inner/cgroup.procs; echo 1000 >/proc/self/oom_score_adj; exec sleep 100" &
	eventually grep -qx sleep "/proc/$!/comm"
	bash -c "echo \$\$ >$G/inner/cgroup.procs; echo -500 >/proc/self/oom_score_adj
		exec dd if=/dev/zero of=/dev/null bs=64M count=1" || true
	wait $! || true
	ktrace top --cgroups --format json -n 1 -I 100ms >cgroups
	stop_ktrace
	assert_has out "^ *$! sleep +[0-9]+ dd +16.0M cgroup $GROUP\$"
	assert_has out "^ *([0-9]+) dd +\\1 dd +16.0M cgroup $GROUP\$"
	assert_json cgroups ".cgroups[] | select(.cgroup == \"$GROUP\").oom_kills == $(grep -c ' cgroup ' out)"
	unlimited
}
