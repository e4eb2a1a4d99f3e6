# shellcheck shell=bash
# What the unit's continuous profile costs, on CPUs that xz keeps busy, and what it keeps.

bench_native() {
	local flags cpus length=60 ticks samples
	read -ra flags < <(sed -n 's/^ExecStart=ktrace \(.*\) -a \(.*\) -o .*/\1 \2/p' "$TOP/lib/install/ktrace-profile.service")
	cpus=$(nproc)
	ktrace "${flags[@]}" -o history -- xz -T"$cpus" -6 </dev/urandom >/dev/null &
	sleep $length
	ticks=$(awk '{ print $14 + $15 }' /proc/$!/stat)
	kill -INT $!
	wait
	bound 'continuous profile, of the machine' "$(calc "100 * $ticks / $(getconf CLK_TCK) / $length / $cpus")" % '< 1'
	samples=$(ktrace report --format csv --sql 'SELECT count(*) FROM samples' history | tail -n 1)
	bound 'a sample with its stack' "$(calc "$(cat history/* | wc -c) / $samples")" bytes '< 200'
}
