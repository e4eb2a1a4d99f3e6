# shellcheck shell=bash
# What `ktrace whatif` must find on any kernel, however busy the machine.

check_whatif_pipes() {
	run_ok ktrace whatif -o run.dat -o run.html --format json -- whatif_pipes
	tail -n 1 out >answer
	assert_json answer '.nr_threads == 2 and .samples > 100 and
		([.functions[].function] | contains(["filter", "generate", "finish"]) and (index("main") | not)) and
		any(.waits[]; .on | test("^(write to|read from) fd"))'
	assert_has run.html '<b>filter</b>'
	ktrace whatif -i run.dat --format json >again
	assert_eq "$(jq -c '[.functions[] | [.function, .samples]] | sort' again)" \
		"$(jq -c '[.functions[] | [.function, .samples]] | sort' answer)" "the recording's functions"
}

check_whatif_marks() {
	run_ok ktrace whatif --latency uprobe:handle,uprobe:acknowledge -o run.dat --format json \
		--speedup handle=50% -- whatif_sleeper
	tail -n 1 out >answer
	assert_json answer '.goal == "latency" and .requests == 50 and .predicted_gain_percent > 10'
	ktrace whatif -i run.dat --progress handle --format json >answer
	assert_json answer '.goal == "throughput" and .progress == 50'
}
