# shellcheck shell=bash
# shellcheck disable=SC2154

bench_guest() {
	local ours=() theirs=() i
	for i in {1..7}; do
		measure 1 ktrace -e 'kprobe:vfs_*' -- /bin/true
		ours[i]=$seconds
		measure 1 bpftrace -e 'kprobe:vfs_* { @ = count() }' -c /bin/true
		theirs[i]=$seconds
	done
	figure 'attach and detach kprobe:vfs_*' "$(median "${ours[@]}")" \
		bpftrace "$(median "${theirs[@]}")" s '<= 0.5'
}
