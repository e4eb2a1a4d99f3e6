# stackcount: Which code paths lead to this function?
#
# At the end, prints the most common stacks, innermost frame first. User stacks need no frame
# pointers. For a flame graph, see ktrace profile -e.
#
# area: functions
# param: --function FUNCTION  a kernel function, or FILE:NAME in a program; globs work
# param: --stacks both|kernel=both  kernel stacks alone cost far less
# param: --top N=10  how many stacks to print
# needs: kprobes or uprobes, and perf events for user stacks
# example: ktrace run stackcount submit_bio --stacks kernel -d 5
# example: ktrace run stackcount libc:malloc -c 'ls -l'

global calls

function lines(stack) { return stack == "" ? "" : "    " . stack . "\n" }

probe @function {
	calls[execname(), kstack_names("\n    "), %( @stacks == "both" %? ustack_names("\n    ") %: "" %)]++
}

probe end {
	foreach (count = [comm, kernel, user] in calls- limit @top)
		printf("%s: %d calls\n%s%s\n", comm, count, lines(kernel), lines(user))
}
