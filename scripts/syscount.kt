# syscount: Which system calls are made most, and by whom?
#
# Prints the counts of calls and of errors at the end. The kernel cannot count 32-bit calls
# apart: if there were any, a warning says so, and --no-offload shows them by number.
#
# area: processes
# param: --by call|program=call  what to count by
# param: --top N=20  how many rows to print
# needs: system call events
# example: ktrace run syscount -c 'ls -l'
# example: ktrace run syscount --by program -d 5

@define key %( %( @by == "call" %? syscall_nr %: execname() %) %)

global calls, errors

probe syscall_any { calls[@key]++ }
probe syscall_any.return { if (retval < 0 && retval >= -4095) errors[@key]++ }

probe end {
	printf("%10s %10s  %s\n", "CALLS", "ERRORS", @by == "call" ? "CALL" : "COMM")
	foreach (key in calls- limit @top)
		printf("%10d %10d  %s\n", calls[key], errors[key],
		       %( @by == "call" %? syscall_name(key) %: key %))
}
