# shellcheck shell=bash
# quick run: 6.1
# What the kernel and trace-cmd write for a tracer that has no formats, and for a dump.

test_blk_tracer_reads_alike_from_its_text_and_its_recording() {
	local t=/sys/kernel/tracing
	need trace-cmd
	echo 1 >/sys/block/vda/trace/enable
	echo blk >$t/current_tracer
	dd if=/dev/vda of=/dev/null bs=4k skip=5 count=3 iflag=direct status=none
	echo 0 >/sys/block/vda/trace/enable
	cat $t/trace >blk.txt
	trace-cmd extract -o blk.dat >/dev/null 2>&1
	echo nop >$t/current_tracer
	for file in blk.txt blk.dat; do
		run_ok ktrace report -F 'blktrace: sector >= 40 && sector < 64' $file
		assert_count out ' Q +RS? (40|48|56) \+ 8 ' 3
		assert_count out ' C +RS? (40|48|56) \+ 8 \[0\]' 3
	done
}

test_dump_in_the_kernel_log_has_the_events_of_the_trace() {
	local t=/sys/kernel/tracing writer=$BASHPID
	echo >$t/trace
	echo 'draw n=1' >$t/trace_marker
	echo 'draw n=2' >$t/trace_marker
	dmesg -C
	echo z >/proc/sysrq-trigger
	dmesg -r >log.txt
	echo 1 >$t/tracing_on
	run_ok ktrace report --format json log.txt
	assert_eq "$(jq -sc '[.[]|[.tid, .fields.n]]' out)" "[[$writer,1],[$writer,2]]"
	assert_lacks err .
}
