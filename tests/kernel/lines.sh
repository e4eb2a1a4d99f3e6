# shellcheck shell=bash
# quick run: 6.1
# Lines and watchpoints on each kernel; tests/native/lines.sh has the rest.
# shellcheck source=tests/support/lines.sh
. "$TOP/tests/support/lines.sh"

test_lines_and_locals() {
	check_lines_and_locals lined-cc-O2-5
}

test_kernel_variable_and_file_with_no_dwarf() {
	[[ $HOSTTYPE == x86_64 ]] || skip 'only x86 has watchpoints on the kernel for a task'
	# shellcheck disable=SC2016 # for the inner shell
	run_ok ktrace run -e 'probe kernel.data("total_forks").write { println("write ", symname(addr())) }
		probe kernel.function("kernel_clone@kernel/fork.c") { println("clone") }' \
		-- bash -c 'for i in 1 2 3; do (:); done; :'
	assert_count out '^write copy_process$' 3
	assert_count out '^clone$' 3
}
