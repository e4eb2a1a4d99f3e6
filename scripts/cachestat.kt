# cachestat: How often does the page cache have what is read?
#
# Prints a line at each interval. A lookup is a read's request for the next few pages of a file,
# and a miss is one that found none and had to start I/O; what readahead brought in time is a hit.
# ADDED and DIRTIED count folios, which are one page or more. Reads through mmap are not counted,
# and reading a directory that is not cached can add misses.
#
# area: files
# param: --interval TIME=1s  the time between lines
# needs: kprobes
# example: ktrace run cachestat --interval 5s

global lookups, misses, added, dirtied

probe kernel.function("filemap_get_pages").call!, kernel.function("generic_file_buffered_read").call {
	lookups++
}
probe kernel.function("page_cache_sync_ra").call!, kernel.function("page_cache_sync_readahead").call {
	misses++
}
probe kernel.trace("filemap:mm_filemap_add_to_page_cache") { added++ }
probe kernel.trace("writeback:writeback_dirty_folio")!,
      kernel.trace("writeback:writeback_dirty_page") { dirtied++ }

probe begin { printf("%10s %10s %6s %10s %10s\n", "LOOKUPS", "MISSES", "HIT%", "ADDED", "DIRTIED") }

probe timer.ns(@interval), end {
	hits = lookups > misses ? lookups - misses : 0
	printf("%10d %10d %6s %10d %10d\n", lookups, misses,
	       lookups ? sprint(100 * hits / lookups) : "-", added, dirtied)
	delete lookups
	delete misses
	delete added
	delete dirtied
}
