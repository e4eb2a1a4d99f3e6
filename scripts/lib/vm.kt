# Memory

# Kinds of fault, for vm_fault_contains(); also VM_FAULT_MAJOR, _OOM, _SIGBUS, _NOPAGE, _LOCKED, _ERROR.
global VM_FAULT_MINOR = 2

global VM_FAULT_OOM = 0

global VM_FAULT_SIGBUS = 1

global VM_FAULT_MAJOR = 3

global VM_FAULT_NOPAGE = 4

global VM_FAULT_LOCKED = 5

global VM_FAULT_ERROR = 6

# Whether fault_type is of that kind. A minor fault is one that is neither major nor an error.
function vm_fault_contains:long(fault_type:long, kind:long)
{
	errors = @const("VM_FAULT_OOM") | @const("VM_FAULT_SIGBUS") | @const("VM_FAULT_SIGSEGV") |
		 @const("VM_FAULT_HWPOISON") | @const("VM_FAULT_HWPOISON_LARGE")
	if (kind == VM_FAULT_MINOR)
		return !(fault_type & (errors | @const("VM_FAULT_MAJOR")))
	if (kind == VM_FAULT_OOM)
		bits = @const("VM_FAULT_OOM")
	else if (kind == VM_FAULT_SIGBUS)
		bits = @const("VM_FAULT_SIGBUS")
	else if (kind == VM_FAULT_MAJOR)
		bits = @const("VM_FAULT_MAJOR")
	else if (kind == VM_FAULT_NOPAGE)
		bits = @const("VM_FAULT_NOPAGE")
	else if (kind == VM_FAULT_LOCKED)
		bits = @const("VM_FAULT_LOCKED")
	else if (kind == VM_FAULT_ERROR)
		bits = errors
	return (fault_type & bits) != 0
}

# The size of that many pages, in the form of bytes_to_string().
function pages_to_string:string(pages:long) { return bytes_to_string(pages * mem_page_size()) }

# Always raises an error that try can catch: a probe cannot find a page's NUMA node.
function addr_to_node:long(address:long)
{
	error(sprintf("the NUMA node of %p is not known", address))
	return -1
}

# A page fault: address, write_access.
probe vm.pagefault = kernel.function("handle_mm_fault") {
	name = "pagefault"
	address = $address
	write_access = $flags & 1
}

# Its end: fault_type.
probe vm.pagefault.return = kernel.function("handle_mm_fault").return {
	name = "pagefault"
	fault_type = $return
}

function _gfp_name:string(flags:long)
{
	names = "DMA HIGHMEM DMA32 MOVABLE RECLAIMABLE HIGH IO FS ZERO ATOMIC DIRECT_RECLAIM "
		"KSWAPD_RECLAIM WRITE NOWARN RETRY_MAYFAIL NOFAIL NORETRY MEMALLOC COMP NOMEMALLOC "
		"HARDWALL THISNODE ACCOUNT"
	usual = __name_of("2048=GFP_NOWAIT 2080=GFP_ATOMIC 2592=GFP_ATOMIC 3072=GFP_NOIO 3136=GFP_NOFS "
			  "3264=GFP_KERNEL", flags & 0xee0, "")
	if (usual == "")
		return __bit_names(names, flags, "__GFP_")
	return flags & ~0xee0 ? usual . "|" . __bit_names(names, flags & ~0xee0, "__GFP_") : usual
}

@define _allocation_variables %(
	call_site = $call_site
	caller_function = symname($call_site)
	ptr = $ptr
	bytes_req = $bytes_req
	bytes_alloc = $bytes_alloc
	gfp_flags = $gfp_flags
	gfp_flag_name = _gfp_name($gfp_flags)
%)

# The kernel allocates: ptr, bytes_req, bytes_alloc, gfp_flags, gfp_flag_name, call_site, caller_function.
probe vm.kmalloc = kernel.trace("kmem:kmalloc") {
	name = "kmalloc"
	@_allocation_variables
}

# The same from a slab cache.
probe vm.kmem_cache_alloc = kernel.trace("kmem:kmem_cache_alloc") {
	name = "kmem_cache_alloc"
	@_allocation_variables
}

# Those of vm.kmalloc that ask for a NUMA node.
probe vm.kmalloc_node = kernel.trace("kmem:kmalloc_node")!, kernel.trace("kmem:kmalloc") {
	if ($node < 0) next
	name = "kmalloc_node"
	@_allocation_variables
}

# The same from a slab cache.
probe vm.kmem_cache_alloc_node = kernel.trace("kmem:kmem_cache_alloc_node")!,
				 kernel.trace("kmem:kmem_cache_alloc") {
	if ($node < 0) next
	name = "kmem_cache_alloc_node"
	@_allocation_variables
}

# The kernel frees: ptr, call_site, caller_function.
probe vm.kfree = kernel.trace("kmem:kfree") {
	name = "kfree"
	ptr = $ptr
	call_site = $call_site
	caller_function = symname($call_site)
}

# The same to a slab cache.
probe vm.kmem_cache_free = kernel.trace("kmem:kmem_cache_free") {
	name = "kmem_cache_free"
	ptr = $ptr
	call_site = $call_site
	caller_function = symname($call_site)
}

# A process asks for a mapping: address, length.
probe vm.mmap = syscall.mmap {
	address = $arg1
	length = $arg2
}

# It gives one up: address, length.
probe vm.munmap = syscall.munmap {
	address = $arg1
	length = $arg2
}

# A heap grows, or a program's zeroed data is mapped: address, length.
probe vm.brk = kernel.function("do_brk_flags") {
	name = "brk"
	address = $addr
	length = $len
}

# A task writes to a page that is shared or protected, and may get a copy: address.
probe vm.write_shared = kernel.function("do_wp_page") {
	name = "write_shared"
	address = $vmf->address
}

# The out-of-memory killer has picked a task, in any task: task, and victim, its thread id.
probe vm.oom_kill = kernel.trace("oom:mark_victim") {
	ignore_target()
	name = "oom_kill"
	task = $task
	victim = $pid
}
