# shellcheck shell=bash disable=SC2154

bench_native() {
	local job=(syscall_mix loop 100000) bare ours
	need strace
	measure 5 "${job[@]}"
	bare=$seconds
	MEASURE_OUT=calls.txt measure 5 ktrace syscalls -- "${job[@]}"
	ours=$seconds
	assert_count calls.txt ' getppid\(' 100000
	measure 1 strace -f -T -o calls.txt "${job[@]}"
	figure "time added to 300,000 system calls, each printed to a file" \
		"$(calc "$ours - $bare")" "strace -f" "$(calc "$seconds - $bare")" s '<= 0.1'
}
