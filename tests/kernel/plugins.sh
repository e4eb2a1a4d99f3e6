# shellcheck shell=bash
# quick run: 6.1
# libtraceevent as the general printer, on a real kernel's formats.

test_journal_events_are_printed_live_and_from_a_file() {
	need tune2fs
	umount /mnt/disk
	tune2fs -j /dev/vda >/dev/null
	mount /dev/vda /mnt/disk
	run ktrace -a -e jbd2:jbd2_run_stats -c 'touch /mnt/disk/a; sync /mnt/disk/a'
	cat out err >live
	run ktrace -a -e jbd2:jbd2_run_stats -e sys_enter_read -c 'until pgrep ktrace-print >helper
		do touch /mnt/disk/a; sync /mnt/disk/a; sleep 0.2; done; sleep 0.5'
	cp out wide
	run ktrace record -a -e jbd2:jbd2_run_stats -c 'rm /mnt/disk/a; sync /mnt/disk'
	umount /mnt/disk
	tune2fs -O ^has_journal /dev/vda >/dev/null
	mount /dev/vda /mnt/disk
	ktrace report trace.dat >saved
	for text in live saved; do
		assert_has "$text" 'jbd2_run_stats: +dev 254,0 tid [0-9]+ wait [0-9]+ .* blocks_logged [1-9]'
	done
	assert_has helper '^[0-9]+$'
	assert_has wide 'pgrep-.*sys_enter_read'
	assert_lacks wide ".-$(<helper) "
	assert_eq "$(pgrep -c ktrace-print || true)" 0
}

same_as_trace_cmd() {
	ktrace report --plugins trace.dat >ours
	trace-cmd report trace.dat | grep -v '^cpus=' >theirs
	cmp ours theirs || fail "$(diff ours theirs | head -n 4)"
}

test_plugins_give_trace_cmd_s_lines_for_functions_stacks_and_graphs() {
	need trace-cmd
	run_ok ktrace record -p function -l 'vfs_*' -e sched_switch -e hrtimer_start -e kmalloc --stack -- sleep 0.01
	same_as_trace_cmd
	assert_has ours '^=> __schedule '
	run_ok ktrace record -p function_graph -g hrtimer_nanosleep -- sleep 0.02
	same_as_trace_cmd
	assert_has ours 'funcgraph_exit: +# [0-9]{5,6}\.[0-9]{3} us \|  \}$'
}
