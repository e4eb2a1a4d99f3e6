# funclatency: How long does this function take?
#
# At the end, prints a histogram for each function, in nanoseconds from entry to return. The time
# includes what it calls, any waiting, and a microsecond or so for the probes.
#
# area: functions
# param: --function FUNCTION  a kernel function, or FILE:NAME in a program; globs work
# needs: kprobes or uprobes
# example: ktrace run funclatency vfs_read -d 5
# example: ktrace run funclatency ./server:handle_request -x 1234

global times

probe @function.return { times[ppfunc()] <<< local_clock_ns() - @entry(local_clock_ns()) }

probe end {
	foreach (name in times @sum-) {
		printf("%s: %d calls, mean %d ns, %s in all\n", name, @count(times[name]),
		       @avg(times[name]), time_str(@sum(times[name])))
		print(@hist_log(times[name]))
	}
}
