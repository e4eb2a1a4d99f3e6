# writeback: When does the kernel write dirty pages out, and why?
#
# Prints a line for each pass of a disk's flusher that wrote something, on the whole machine. The
# time is that of handing the pages to the disk, which may write them later.
#
# area: disk
# needs: writeback events, and BTF for the names of reasons
# example: ktrace run writeback

global since, wanted

probe begin { printf("%-12s %10s %10s  %s\n", "DEVICE", "PAGES", "TIME", "REASON") }

probe kernel.trace("writeback:writeback_start") {
	ignore_target()
	since[tid()] = local_clock_ns()
	wanted[tid()] = $nr_pages
}

probe kernel.trace("writeback:writeback_written") {
	ignore_target()
	if (tid() in since && wanted[tid()] != $nr_pages)
		printf("%-12s %10d %10s  %s\n", $name, wanted[tid()] - $nr_pages,
		       time_str(local_clock_ns() - since[tid()]),
		       str_replace(enum_name("wb_reason", $reason), "WB_REASON_", ""))
	delete since[tid()]
	delete wanted[tid()]
}
