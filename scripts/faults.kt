# faults: Which code takes page faults?
#
# At the end, prints the counts by program and function. A minor fault needs only memory, as on the
# first touch of a page; a major one waits for a disk. A kernel function takes one when it touches
# a program's memory.
#
# area: memory
# param: --top N=20  how many rows to print
# needs: perf events
# example: ktrace run faults -c './server --once'

@define place %( execname(), user_mode() ? usymname(uaddr()) : symname(addr()) %)

global faults, major

probe perf.sw.page_faults_min.sample(1) { faults[@place]++ }

probe perf.sw.page_faults_maj.sample(1) ? {
	faults[@place]++
	major[@place]++
}

probe end {
	printf("%10s %10s  %-16s %s\n", "MINOR", "MAJOR", "COMM", "FUNCTION")
	foreach ([comm, name] in faults- limit @top)
		printf("%10d %10d  %-16s %s\n", faults[comm, name] - major[comm, name],
		       major[comm, name], comm, name)
}
