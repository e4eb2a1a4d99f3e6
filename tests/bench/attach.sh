# shellcheck shell=bash
# shellcheck disable=SC2154

bench_guest() {
	local ours
	measure 3 ktrace -e 'kprobe:vfs_*' -- /bin/true
	ours=$seconds
	measure 3 bpftrace -e 'kprobe:vfs_* { @ = count() }' -c /bin/true
	figure 'attach and detach kprobe:vfs_*' "$ours" bpftrace "$seconds" s '<= 0.5'
}
