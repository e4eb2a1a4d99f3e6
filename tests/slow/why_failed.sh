# shellcheck shell=bash
# shellcheck source=tests/support/why_failed.sh
. "$TOP/tests/support/why_failed.sh"

test_files_mounts_sockets_and_permissions() {
	need python3 setpriv ip
	enter_ext4
	ip link set lo up
	run ktrace why --failed --format json \
		-e mount,umount2,rmdir,linkat,fchmodat,mkdir,sendmsg,connect,bind -- \
		bash failures.sh files mounts permissions bogus_size sockets
	began_in rmdir ENOTEMPTY ext4_rmdir
	began_in linkat EXDEV do_linkat
	began_in linkat EEXIST filename_create
	began_in ^mount ENOTBLK lookup_bdev
	began_in ^mount ENOTDIR graft_tree
	began_in ^mount EINVAL shmem_parse_one
	began_in umount2 EBUSY path_umount # do_umount
	began_in fchmodat EPERM setattr_prepare
	began_in mkdir EACCES generic_permission
	began_in sendmsg EEXIST inet_rtm_newaddr
	began_in bind EACCES __inet_bind
	assert_json out '[.others[] | select(.error == "ECONNREFUSED").origin] | sort ==
		["__inet_stream_connect", "unix_find_other"]' # unix_find_bsd
	assert_json out '.syscall == "bind" and .last_calls[-1].returned == "false"'
}

test_leads_with_the_failure_that_mattered() {
	enter_ext4
	LC_ALL=C.UTF-8 run ktrace why --failed -- cat missing
	assert_status 1
	assert_has out '^openat failed with ENOENT .* kernel function [a-z_]+\.$'
	assert_has out '^Call: +openat\(AT_FDCWD, "missing", '
	assert_has out 'ENOENT .*ld\.so\.preload'
}

# perf takes the four debug registers, as a debugger might.
test_return_probes_without_a_breakpoint() {
	need perf
	! kernel_has ftrace/funcgraph_exit/retval || skip "the graph has the values"
	enter_ext4
	run perf stat -o /dev/null -e mem:0x1000:w,mem:0x1008:w,mem:0x1010:w,mem:0x1018:w -- \
		ktrace why --failed --format json -e rmdir,linkat -- sh -c 'ln file /tmp/other; rmdir full'
	assert_json out '.values_from == "kretprobes" and (.exact | not)'
	began_in linkat EXDEV do_linkat
	# ext4_rmdir is called through a pointer.
	assert_json out '.origin == null and .chain[-1] == {function: "vfs_rmdir", returned: "-ENOTEMPTY"}'
	assert_json out 'any(.notes[]; test("may have come from ext4_rmdir"))'
}
