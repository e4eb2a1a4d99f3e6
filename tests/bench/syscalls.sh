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

# added ROUNDS COMMAND...: sets $seconds to what ROUNDS more rounds of the job cost under COMMAND.
added() {
	local rounds=$1 idle
	shift
	measure 3 "$@" structures loop 0
	idle=$seconds
	MEASURE_OUT=calls.txt measure 3 "$@" structures loop "$rounds"
	seconds=$(calc "$seconds - $idle")
}

# The data takes kprobes, so this one runs in the guest.
bench_guest() {
	local rounds=5000 bare ours plain
	need strace
	added $rounds env
	bare=$seconds
	added $rounds ktrace syscalls -y --
	ours=$seconds
	assert_count calls.txt 'read\(.*"forty-eight bytes, of which thir"\.\.\., 48\)' $rounds
	added $rounds strace -f -yy -T -o strace.txt
	figure "time added to 15,000 writes, reads and fstats, with descriptors, data and structures" \
		"$(calc "$ours - $bare")" "strace -f -yy" "$(calc "$seconds - $bare")" s '<= 0.2'
	measure 5 ktrace syscalls --no-data -- true
	plain=$seconds
	measure 5 ktrace syscalls -- true
	figure "syscalls on true, start to finish" "$seconds" "--no-data" "$plain" s
}
