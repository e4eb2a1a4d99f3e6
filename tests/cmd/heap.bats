#!/usr/bin/env bats
# ktrace heap by its preloaded recorder. tests/kernel/heap.sh has the counts of `allocates`.
# shellcheck disable=SC2016 # jq and the commands expand their own variables

load ../support/bats

SUM='def sum(f; k): [.sites[] | select(.function == f)[k]] | add;'

# heap ARG...: the profile goes to out.json, and the exit status to $ended.
heap() {
	ended=0
	ktrace heap --format json "$@" >out.json || ended=$?
}

holds() {
	jq -e "$SUM $1" out.json || { jq -c 'del(.sites, .timeline, .sizes, .lifetimes)' out.json && false; }
}

library() {
	local found=(/usr/lib/*/"$1")
	[[ -e ${found[0]} ]] && echo "${found[0]}"
}

@test "totals and stacks are exact, and come back from a recording" {
	heap -o heap.dat -- allocates
	holds '[.allocations, .frees, .allocated_bytes, .peak_bytes, .leaked_bytes, .exact, .recorded_by, .misuse] ==
		[114, 111, 1217085, 1003333, 3333, true, "preload", []]'
	holds 'sum("forget"; "leaked_bytes") == 3333 and sum("hold_peak"; "peak_bytes") == 1000000 and
		all(.sites[]; any(.detail[]; startswith("main "))) and
		(.mmap_sites[0] | [.function, .allocated_bytes, .leaked_bytes]) == ["map", 8388608, 2097152]'
	ktrace heap -i heap.dat --format json | cmp - out.json
}

@test "it needs no root" {
	local as=() folder
	((EUID)) || as=(setpriv --reuid 1234 --regid 1234 --clear-groups)
	folder=$(mktemp -d -p /tmp)
	chmod 755 "$folder"
	cp "$TOP/build/ktrace" "$WORKLOADS/allocates" "$folder"
	"${as[@]}" "$folder/ktrace" heap --format json -- "$folder/allocates" >out.json || true
	rm -r "$folder"
	holds '.allocations == 114 and .exact'
}

@test "threads and children, with a ring that is often full" {
	heap -- allocates family
	holds 'sum("hand_over"; "allocations") == 400 and sum("forget"; "leaked_bytes") == 3333 and
		sum("family"; "allocated_bytes") == 10000 and sum("family"; "leaked_bytes") == 0'
	heap -b 64k -- misuses storm
	holds 'sum("work"; "allocations") == 60000 and sum("work"; "leaked_bytes") == 0 and
		sum("keep"; "leaked_blocks") == 10000 and .exact and .misuse == []'
	# Each child is gone before the next is born.
	holds 'sum("keep"; "peak_bytes") == 50000'
}

@test "every way to start a program is followed, whatever its environment" {
	heap -- "$WORKLOADS/misuses" launch
	holds 'sum("keep"; "allocations") == 3000 and .exact and .misuse == []'
}

@test "a crash and kill -9 lose nothing" {
	heap -- misuses crash
	[[ $ended == 139 ]]
	holds 'sum("keep"; "allocations") == 500 and .exact'
	heap -- misuses killed
	[[ $ended == 137 ]]
	holds 'sum("keep"; "allocations") == 500 and .exact'
}

@test "the command goes on when ktrace is killed" {
	run ktrace heap -b 64k -- sh -c 'exec 2>&1; kill -9 $PPID; i=0
		while [ $i -lt 5000 ]; do i=$((i + 1)); done; env true && echo done'
	[[ $output == "done" ]]
}

@test "the command's descriptors and environment are its own" {
	heap -- "$WORKLOADS/misuses" closes
	[[ $ended == 0 ]]
	LD_PRELOAD=libm.so.6 heap -- sh -c 'printenv LD_PRELOAD >seen'
	[[ $(<seen) == libm.so.6 ]]
}

@test "a library that is opened later has names, and may bring C++ with it" {
	echo 'extern "C" int plugged() { try { new char[1L << 60]; } catch (...) { return !new int[250]; } return 1; }' >plug.cc
	c++ -shared -fPIC -o plug.so plug.cc
	heap -- /usr/bin/python3 -S -c 'import ctypes, sys; sys.exit(ctypes.CDLL("./plug.so").plugged())'
	[[ $ended == 0 ]]
	holds 'sum("plugged"; "leaked_bytes") == 1000 and .misuse == []'
}

@test "jemalloc, tcmalloc and mimalloc" {
	local name path
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
		path=$(library $name) || skip "$name is not installed"
		LD_PRELOAD=$path heap -- entries {malloc,calloc,memalign,valloc,reallocarray}:free _Znwm:_ZdlPvm \
			_ZnamRKSt9nothrow_t:_ZdaPv mallocx:sdallocx
		holds '[sum("grab"; "allocations"), sum("grab"; "allocated_bytes"), .unknown_frees, .exact, .misuse] ==
			[160, 160000, 0, true, []] and sum("grab"; "leaked_bytes") == 0 and .recorded_by == "preload"'
		LD_PRELOAD=$path heap -- misuses storm array
		holds 'sum("work"; "allocations") == 60000 and .exact and [.misuse[].what] == ["new[] with delete"]'
		[[ $name == libmimalloc* ]] && continue # which is built to abort instead
		LD_PRELOAD=$path heap -- entries throws
		[[ $ended == 0 ]]
	done
}

@test "a double free has its three stacks, though the C library aborts" {
	heap -o heap.dat -- misuses twice
	[[ $ended == 134 ]]
	holds '.misuse | length == 1 and (.[0] | .kind == "double-free" and .size_bytes == 72 and
		(.allocation_stack | test("\nmake .*\ntwice ")) and (.free_stack | test("\ndrop .*\ntwice ")) and
		(.fault_stack | test("\ndrop_again ")))'
	ktrace heap -i heap.dat | grep -A4 'first freed at' | grep -q 'drop (misuses.cc'
}

@test "a free of no block, and the wrong delete" {
	heap -- misuses stray
	holds '[.misuse[] | .kind, .allocation_stack] == ["invalid-free", null]'
	heap -- misuses array array single objects
	holds '[.misuse[] | .what, .count, .size_bytes] ==
		["new[] with delete", 2, 40, "new with delete[]", 1, 1, "new[] with delete", 1, 13]'
}

@test "temporary allocations, chains of realloc, and mremap" {
	heap -- allocates
	holds 'sum("churn"; "temporary") == 100 and sum("hold_peak"; "temporary") == 1 and sum("grow"; "reallocs") == 2'
	heap --by reallocs -- misuses grow
	holds '(.sites[0] | [.function, .reallocs, .longest_chain]) == ["grow", 50, 50] and
		[.mmap_sites[] | .peak_bytes, .leaked_bytes] == [3145728, 2097152]'
}

@test "what runs without the recorder is a doubt" {
	heap --preload -- sh -c 'allocates-static; allocates-linked; allocates'
	holds '[.doubts[].kind] == ["allocator", "allocator"] and
		(.doubts | tostring | test("allocates-linked has an allocator of its own.*allocates-static ran without"))'
	heap -- sh -c 'mkfifo go; sh -c "echo >go; exec sleep 1" >/dev/null 2>&1 3>&- & read _ <go'
	holds 'any(.doubts[]; .kind == "descendants")'
	run -2 ktrace heap --preload -- allocates-static
	[[ $output == *"allocates-static is static"* ]]
}

@test "a descendant with a sanitizer runs unharmed, and is a doubt" {
	echo 'int main(void) { return 7; }' | gcc -fsanitize=address -x c -o sanitized -
	ASAN_OPTIONS=detect_leaks=0 heap --preload -- env ./sanitized
	[[ $ended == 7 ]]
	holds '.doubts[0].message | test("sanitized ran without")'
}

@test "a recording of the first recorder still opens" {
	heap -i "$FIXTURES/heap-preload.dat"
	holds '[.allocations, .reallocs, .mmap_peak_bytes, .misuse[].kind] == [53, 50, 3145728, "double-free"]'
}

@test "ms_print reads massif.out" {
	command -v ms_print || skip "Valgrind is not installed"
	heap -o massif.out.7 -- allocates
	ms_print --threshold=0.1 massif.out.7 >printed
	grep -E '^->99.67% \(1,000,000B\) .* hold_peak \(allocates.c:[0-9]+\)' printed
	grep -E '1,003,333 +1,003,333' printed
}
