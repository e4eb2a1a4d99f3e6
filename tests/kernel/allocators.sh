# shellcheck shell=bash disable=SC2016 # the wrappers expand their own variables
# quick run: 6.12
# ktrace heap --probes finds the allocator that the program ends up with, by whichever entry, or says
# that it did not.

# library NAME: prints its path, or skips the test.
library() {
	local found=(/usr/lib/*/"$1")
	[[ -e ${found[0]} ]] || skip "$1 is not installed" >&2
	echo "${found[0]}"
}

# assert_site FUNCTION ALLOCATIONS BYTES: and none of them leaked.
assert_site() {
	assert_json out "[.sites[] | select(.function == \"$1\")] |
		[(map(.allocations) | add), (map(.allocated_bytes) | add), (map(.leaked_bytes) | add)] ==
		[$2, $3, 0]"
}

# grabs PRELOAD PAIR...: with any flag in $flag.
grabs() {
	LD_PRELOAD=$1 run_ok ktrace heap --probes ${flag:+"$flag"} --format json -- entries "${@:2}"
	assert_site grab $((20 * ($# - 1))) $((20000 * ($# - 1)))
	assert_json out '.exact and .unknown_frees == 0'
}

test_a_static_program_behind_wrappers() {
	cp "$WORKLOADS/allocates-static" prog
	printf '#!/bin/sh\nexec ./prog\n' >wrapper
	chmod +x wrapper
	run_ok ktrace heap --format json -- ./wrapper
	assert_site churn 100 10000

	mkdir -p app/libexec
	cp "$WORKLOADS/allocates-static" app/libexec/real
	printf '#!/bin/sh\nexec "${0%%/*}/libexec/real" "$@"\n' >app/inner
	printf '#!/bin/sh\n# starts it\nexec app/inner\n' >outer
	chmod +x outer app/inner
	run_ok ktrace heap --format json -- ./outer
	assert_has err 'recording by probes, since .*/real is static'
	assert_site churn 100 10000
	assert_json out .exact
}

test_an_unforeseen_program_is_a_doubt_that_is_saved() {
	cp "$WORKLOADS/allocates-static" hidden
	export NEXT=$PWD/hidden
	run_ok ktrace heap --probes --format json -o heap.dat -- sh -c 'exec $NEXT'
	assert_has err "$NEXT has an allocator that was not probed.*--allocator $NEXT"
	run_ok ktrace heap --format json -i heap.dat
	assert_json out '.exact == false and [.doubts[].kind] == ["allocator"]'
	run_ok ktrace heap --probes --format json --allocator hidden -- sh -c 'exec $NEXT'
	assert_site churn 100 10000
	assert_json out .exact
}

test_a_stripped_static_program_is_a_doubt() {
	need strip
	strip -o bare "$WORKLOADS/allocates-static"
	run_ok ktrace heap --probes --format json -- ./bare
	assert_json out '.exact == false and (.doubts[0].message | test("bare is static and stripped"))'
}

test_a_library_that_is_opened_later() {
	local mimalloc
	mimalloc=$(library libmimalloc.so.2)
	cp "$mimalloc" libplug.so
	LIBRARY=$PWD/libplug.so run_ok ktrace heap --probes --format json -- entries mi_malloc:mi_free
	assert_json out '.exact == false and (.doubts[0].message | test("--allocator .*/libplug.so"))'
	run_ok ktrace heap --probes --format json -- env LIBRARY=./libplug.so entries mi_malloc:mi_free
	assert_site grab 20 20000
	assert_json out .exact
}

test_the_entries_of_libc() {
	grabs '' {memalign,aligned_alloc,valloc,pvalloc,reallocarray}:free _Znwm:_ZdlPvm
}

test_the_entries_of_jemalloc_under_another_name() {
	local jemalloc
	jemalloc=$(library libjemalloc.so.2)
	cp "$jemalloc" libprivate.so
	grabs ./libprivate.so mallocx:sdallocx {memalign,valloc,reallocarray}:free _Znwm:_ZdlPvm \
		_ZnamRKSt9nothrow_t:_ZdaPv
}

test_the_entries_of_tcmalloc() {
	local tcmalloc
	tcmalloc=$(library libtcmalloc_minimal.so.4)
	flag=--unsafe grabs "$tcmalloc" tc_{malloc,calloc,malloc_skip_new_handler}:tc_free_sized tc_memalign:tc_cfree \
		tc_new:tc_delete_sized _Znam:_ZdaPv tc_new_nothrow:tc_delete
}

test_the_entries_of_mimalloc() {
	local mimalloc
	mimalloc=$(library libmimalloc.so.2)
	grabs "$mimalloc" mi_{malloc,zalloc,mallocn,malloc_aligned,new}:mi_free mi_calloc:mi_free_size \
		_Znwm:_ZdlPvm reallocarray:free
}

test_operator_new_may_throw_unless_unsafe() {
	local jemalloc
	jemalloc=$(library libjemalloc.so.2)
	LD_PRELOAD="$jemalloc" run_ok ktrace heap --probes --format json -- entries throws
	assert_json out '.allocated_bytes < 1000000'
	LD_PRELOAD="$jemalloc" run_ok ktrace heap --probes --format json -- entries mixed
	assert_json out '.exact == false and (.doubts[0].message | test("operator new.*--unsafe"))'
	LD_PRELOAD="$jemalloc" run_ok ktrace heap --probes --unsafe --format json -- entries mixed
	assert_json out '.exact and ([.sites[] | select(.function == "mixed").leaked_bytes] | add) == 200'
}
