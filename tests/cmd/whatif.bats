#!/usr/bin/env bats
# whatif.dat is `ktrace whatif -o whatif.dat -- whatif_sleeper`. Of each 9 ms, that program
# sleeps for 6 and is in handle() for 2.4, while a thread that nobody waits for runs prefetch().
load ../support/bats

whatif() {
	ktrace whatif -i "$FIXTURES/whatif.dat" "$@"
}

@test "the function on the critical path outranks the hottest" {
	whatif --format json | jq -e '.functions[0].function == "handle" and
		(.functions | max_by(.cpu_percent).function) == "prefetch" and
		.states[0].kind == "timer" and .waits[0].on == "join"'
	whatif --top 1 | grep -E '^handle .* good$'
}

@test "--speedup and --cpus predict" {
	whatif --speedup handle=50% --format json | jq -e '.predicted_gain_percent | . > 9 and . < 16'
	whatif --speedup 'handle = 100 %' --speedup acknowledge=100 --format json |
		jq -e '.predicted_gain_percent | . > 25 and . < 40'
	whatif --speedup handle=0 --format json | jq -e '.predicted_gain_percent == 0'
	whatif --cpus 1 --format json | jq -e '.predicted_gain_percent <= 0 and .change == "1 CPU"'
}

@test "the page has a chart for each function and needs nothing else" {
	whatif --top 3 -o page.html
	[[ $(grep -c '<figure>' page.html) == 3 ]]
	run -1 grep -E '<script|src=|href=' page.html
}

@test "mistakes are explained" {
	run -2 whatif --speedup handel=50%
	[[ $output == *"did you mean 'handle'"* ]]
	run -2 whatif --speedup handle=150%
	run -2 whatif --speedup handle
	run -2 whatif --latency one
	run -2 whatif --progress nothing
	run -2 whatif -o again.dat
	run -2 ktrace whatif
	run -1 ktrace whatif -i "$FIXTURES/syscalls.dat"
	[[ $output == *"ktrace whatif -o FILE"* ]]
}
