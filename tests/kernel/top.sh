# shellcheck shell=bash
# quick run: 6.12
# ktrace top: values through --batch, and the screen through tmux.

test_the_machines_figures_add_up() {
	start_ktrace top --format json -I 60
	sh -c 'counted write 2000 1000; sync /mnt/disk; for i in 1 2 3 4 5; do /bin/true; done'
	dd if=/dev/zero of=/mnt/disk/top bs=64k count=30 oflag=direct status=none
	(cp "$WORKLOADS/counted" stays && exec ./stays write 3000 100 >/dev/null) && rm /mnt/disk/top
	mkfifo hold
	bash -c 'printf "%0500000d" 0 >/dev/null; : >written; read -r <hold' &
	eventually test -e written
	stop_ktrace
	echo >hold
	assert_status 0
	assert_json out "(.interval_ns / 1e9) as \$s | def task(f): .tasks[] | select(f);
		[.resources[].resource] == [\"cpu\", \"memory\", \"disk\", \"network\"] and
		.resources[2].device == \"vda\" and .resources[0].utilisation_percent > 1 and
		task(.comm | endswith(\": true\")).exited == 5 and
		(task(.comm | endswith(\": counted\")) | .cpu_percent > 0 and (.syscalls_per_s * \$s - 2040 | fabs) < 200) and
		task(.comm | endswith(\": dd\")).blocked_percent > 0 and
		(task(.pid == $!) | .rss_bytes > 0 and .runq_percent > 0 and (.write_bytes_per_s * \$s - 500000 | fabs) < 50000)"
}

last_says() {
	[[ $(jq -s "[.[].tasks[] | select(.pid == $1)] | last | $2" out 2>/dev/null) == true ]]
}

test_a_long_sleeper_keeps_its_row_and_shows_a_change() {
	local sleeper
	sleep 1000 &
	sleeper=$!
	start_ktrace top --format json -I 300ms
	eventually awk 'END { exit NR < 6 }' out
	kill -STOP $sleeper
	eventually last_says $sleeper '.state == "T"'
	stop_ktrace
	kill -CONT $sleeper
	assert_json_lines out "all(.[]; any(.tasks[]; .pid == $sleeper and .comm == \"sleep\" and .rss_bytes > 0))"
}

test_events_counters_and_one_task() {
	run_ok ktrace top --format json -I 200ms -e syscalls:sys_enter_write --by comm,count -- counted write 700 9
	assert_json_lines out '[.[].rows[] | select(.comm == "counted") | .count] | add == 700'
	run_ok ktrace top --format json -I 60 -e page-faults -- dd if=/dev/zero of=/dev/null bs=1M count=1 status=none
	assert_json out '.rows[0] | .comm == "dd" and .count >= 256 and .count < 1000'
	run_ok ktrace top --format json -I 60 -- counted write 300 7
	assert_json out '(.syscalls[] | select(.syscall == "write").calls) == 300 and
		(.files[] | select(.file == "/dev/null") | [.calls, .written_bytes]) == [300, 2100]'
}

test_the_screen_leads_from_the_machine_to_a_task() {
	need tmux
	# shellcheck source=tests/support/tmux.sh
	. "$TOP/tests/support/tmux.sh"
	TERM_POLL=0.5
	bash -c 'echo -n 忙しい >/proc/self/comm; mkfifo never; while echo x >>log; do read -rt 0.02 <>never; done' &
	term_start 'NO_COLOR=1 ktrace top'
	screen_shows '^RESOURCE +UTILISED +SATURATION +ERRORS' '^network' 'PID +COMMAND +S +CPU +RUNQ +BLOCK'
	keys / 忙 Enter Space
	screen_shows "only '忙'.*PAUSED" "^ *$! 忙しい "
	screen_lacks ' ktrace +[RS] '
	keys Enter
	screen_shows "Process $!" '^openat ' '  log$' 'select.* < '
	keys Escape
	term resize-window -x 120 -y 15
	screen_shows 'FAULTS/s'
	keys f
	screen_shows 'SHARE +TIME +FUNCTION +MODULE' 'kernel'
	keys '?'
	screen_shows 'pause the screen'
	keys q q
	screen_shows '^status 0' '^restored'
	term_stop
}
