# shellcheck shell=bash
# quick run: 6.1
# shellcheck source=tests/support/why_failed.sh
. "$TOP/tests/support/why_failed.sh"

test_origins_in_one_run() {
	enter_ext4
	run ktrace why --failed --format json -e mount,rmdir,unlinkat -- \
		sh -c 'echo ran >>runs; rmdir full; exec mount -t tmpfs -o size=bogus none empty'
	assert_status 32
	assert_count runs ran 1
	assert_json out '.answer == "mount failed with EINVAL (Invalid argument), which began in the kernel function shmem_parse_one."'
	assert_json out '[.chain[].function] | contains(["path_mount", "vfs_parse_fs_param"]) and last == "shmem_parse_one"'
	assert_json out 'all(.chain[]; .returned == "-EINVAL") and any(.other_errors[]; .error == "ENOPARAM")'
	assert_json out 'any(.others[]; .error == "ENOTEMPTY" and .origin == "ext4_rmdir")'
	kernel_is 5.10 || began_in 'rmdir|unlinkat' ENOTEMPTY ext4_rmdir # there, only "probably"
}
