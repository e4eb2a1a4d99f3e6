# funccount: How often is each of these functions called?
#
# Prints the counts at the end. Calls that the compiler inlined are not seen.
#
# area: functions
# param: --function FUNCTION  a kernel function, or FILE:NAME in a program; globs work
# needs: kprobes or uprobes
# example: ktrace run funccount 'vfs_*' -d 5
# example: ktrace run funccount 'libc:str*' -c 'ls -l'

global calls

probe @function { calls[ppfunc()]++ }

probe end {
	printf("%10s  %s\n", "CALLS", "FUNCTION")
	foreach (name in calls-)
		printf("%10d  %s\n", calls[name], name)
}
