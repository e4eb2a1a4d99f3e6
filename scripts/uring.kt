# uring: What do programs ask of io_uring, and how long does it take?
#
# At the end, prints each program's requests by operation, with the time from submission to the
# first completion. A request that asks to skip its completion is counted, but not timed. On old
# kernels operations are numbers; there and without BTF, requests in flight that share their
# user_data are timed as one.
#
# area: disk
# param: --min TIME=1h  also print each request that takes this long
# needs: io_uring events
# example: ktrace run uring --min 10ms -x 1234

global since%[262144], request%[262144], submitted, failed, times

@define key %( $ctx, $user_data, @defined(@cast(0, "trace_event_raw_io_uring_complete")->req) ? $req : 0 %)

probe kernel.trace("io_uring:io_uring_submit_req")!, kernel.trace("io_uring:io_uring_submit_sqe") {
	name = sprintf("%-16s %-16s", execname(), @choose_defined($op_str, sprint($opcode)))
	submitted[name]++
	request[@key] = name
	since[@key] = local_clock_ns()
}

probe kernel.trace("io_uring:io_uring_complete") {
	ignore_target()
	if (!([@key] in since))
		next
	ns = local_clock_ns() - since[@key]
	times[request[@key]] <<< ns
	failed[request[@key]] += $res < 0
	if (ns >= @min)
		printf("%s took %s, and gave %s\n", request[@key], time_str(ns),
		       $res < 0 ? errno_str($res) : sprint($res))
	delete since[@key]
	delete request[@key]
}

probe end {
	printf("%-16s %-16s %10s %10s %8s %10s %10s\n", "COMM", "OPERATION", "SUBMITTED", "COMPLETED",
	       "FAILED", "MEAN", "LONGEST")
	foreach (count = name in submitted-) {
		done = @count(times[name])
		printf("%s %10d %10d %8d %10s %10s\n", name, count, done, failed[name],
		       done ? time_str(@avg(times[name])) : "-", done ? time_str(@max(times[name])) : "-")
	}
}
