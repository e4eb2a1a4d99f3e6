# kmem: Which kernel code allocates the most memory?
#
# At the end, prints what each function took from kmalloc and the slab caches, whether or not it
# has given it back. Whole pages and vmalloc are not counted.
#
# area: memory
# param: --top N=20  how many rows to print
# needs: kmem events
# example: ktrace run kmem -d 5

global by_site, calls, bytes

probe vm.kmalloc, vm.kmem_cache_alloc { by_site[call_site] <<< bytes_alloc }

probe end {
	foreach (site in by_site) {
		calls[symname(site)] += @count(by_site[site])
		bytes[symname(site)] += @sum(by_site[site])
	}
	printf("%14s %10s  %s\n", "BYTES", "CALLS", "FUNCTION")
	foreach (name in bytes- limit @top)
		printf("%14d %10d  %s\n", bytes[name], calls[name], name)
}
