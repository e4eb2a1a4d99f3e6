# shellcheck shell=bash
# What `ktrace whatif` must find on any kernel, however busy the machine.

# whatif probes the C library, so outside a guest its targets get a copy of their own.
use_private_libc() {
	mkdir -p libc
	cp "$(ldd "$(command -v ktrace)" | awk '$1 ~ /^libc\.so/ { print $3 }')" libc/
	export LD_LIBRARY_PATH=$PWD/libc
}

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

check_whatif_joins() {
	local most=15
	# A guest's CPUs take turns, so there all work is in series, and a fifth is the true gain.
	[[ ${NATIVE:-} ]] || most=23
	run_ok ktrace whatif --speedup own_share=50% --format json -- whatif_rounds
	tail -n 1 out >answer
	assert_json answer ".nr_threads == 17 and .predicted_gain_percent < $most"
	jq -r .trust answer >trust
	assert_lacks trust joins
}

check_whatif_loopback() {
	run_ok ktrace whatif --speedup serve=100% --format json -- whatif_loopback
	tail -n 1 out >answer
	# In an emulated guest, TCP itself takes much of the time.
	assert_json answer '.predicted_gain_percent > 25 and
		([.waits[] | select(.on | test("read from|descriptor")) | .count] | add) > 100'
}

# Without the work outside it, the run is as long as the mutex is held: three fifths of the CPU time.
check_whatif_locks() {
	run_ok ktrace whatif --locks -o run.dat --speedup prepare=100% --format json -- whatif_mutex
	tail -n 1 out >answer
	assert_json answer '.replayed_ns * (1 - .predicted_gain_percent / 100) > 0.45 * .cpu_ns and (.trust | test("locks") | not)'
	(($(ktrace report run.dat | grep -c ' whatif_unlock: ') >= 340))
}
