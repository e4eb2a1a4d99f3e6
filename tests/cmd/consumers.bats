#!/usr/bin/env bats
# Outputs as the programs that they are for read them.
# shellcheck disable=SC2016
load ../support/bats

@test "all series of a Prometheus histogram have the same bounds, and each metric has help" {
	ktrace run --format prometheus -e 'global h probe oneshot { h["a"] <<< 2; h["b"] <<< 9; h["b"] <<< 8
		print(@hist_log(h["a"])) }' 2>/dev/null >out
	diff - <(grep -v '_sum\|_count' out) <<-'EOF'
		# HELP ktrace_h The script's global h.
		# TYPE ktrace_h histogram
		ktrace_h_bucket{key1="b",le="3"} 0
		ktrace_h_bucket{key1="b",le="7"} 0
		ktrace_h_bucket{key1="b",le="15"} 2
		ktrace_h_bucket{key1="b",le="+Inf"} 2
		ktrace_h_bucket{key1="a",le="3"} 1
		ktrace_h_bucket{key1="a",le="7"} 1
		ktrace_h_bucket{key1="a",le="15"} 1
		ktrace_h_bucket{key1="a",le="+Inf"} 1
	EOF
}

@test "pprof finds the period, the duration and the types of sample" {
	command -v go >/dev/null || skip 'go is not installed'
	printf 'a 7 %d.0: 1000000 cpu-clock: 1234 f (/a)\n' 1 2 3 >t
	ktrace profile -i t -o out.pb.gz
	HOME=$PWD run -0 go tool pprof -raw out.pb.gz
	[[ $output == *$'PeriodType: cpu nanoseconds\nPeriod: 1000000\nDuration: 2s'* ]]
	[[ $output == *$'samples/count cpu/nanoseconds[dflt]\n'*' 3    3000000: '* ]]
}
