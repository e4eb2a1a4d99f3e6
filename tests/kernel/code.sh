# shellcheck shell=bash
# quick run: 6.12

test_kernel_code_is_annotated_live_and_from_a_recording() {
	local name
	run_ok ktrace profile -o run.dat --format json -- dd if=/dev/urandom of=/dev/null bs=64k count=100
	name=$(jq -r 'first(.functions[] | select(.module == "[kernel]")).function' out)
	run_ok ktrace profile -i run.dat --annotate "$name" --format json
	assert_json out '([.instructions[].self] | add) == .function_self and .function_self > 0'
	if [[ ! -e /proc/kcore ]]; then
		assert_json out 'any(.notes[]; test("/proc/kcore.*vmlinux"))'
		return
	fi
	assert_json out '[.instructions[].instruction] | length > 5 and all(. != null)'
	run_ok ktrace profile --annotate ksys_read -- dd if=/dev/urandom of=/dev/null bs=64k count=30
	assert_has out '[0-9] m?s +0x[0-9a-f]+ .*(callq|bl) .* <vfs_read>$'
}
