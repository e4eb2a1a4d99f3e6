# shellcheck shell=bash
# Known profiles, for tests of `ktrace profile`.

# stacked_event SECONDS FRAME...: an event and its stack, innermost first, as ftrace prints them.
stacked_event() {
	printf ' demo-7 [000] ..... %s: kfree: call_site=1 ptr=0\n' "$1"
	printf ' demo-7 [000] ..... %s: <stack trace>\n' "$1"
	shift
	printf ' => %s\n' trace_event_raw_event_kfree "$@"
}

# known_trace FIRST SECOND THIRD: 100 events, 10 ms apart: 60 under FIRST, then 30, then 10.
# The last few have names that try to break out of each kind of output.
known_trace() {
	local i name hostile=(
		'</script><script>pwned=1</script>' '"><img/src=x/onerror=pwned(1)>' ']]><b>&amp;'
		$'\e[2J\xff;=cmd' '<!--<script>'
	)
	for ((i = 0; i < 100; i++)); do
		name=$((i < 60 ? 1 : i < 90 ? 2 : 3))
		if ((i < 95)); then
			stacked_event "$(printf '5.%02d0000' $i)" burn "${!name}" main
		else
			stacked_event "5.${i}0000" "${hostile[i - 95]}" "${!name}" main
		fi
	done
}

# assert_share JSON FUNCTION LOW HIGH: its total, in per cent.
assert_share() {
	assert_between "$(jq --arg name "$2" \
		'[.functions[] | select(.function == $name) | .total_percent] | max // 0 | floor' "$1")" \
		"$3" "$4" "the share of $2"
}

# assert_split JSON [PREFIX]: the 60/30/10 split, within 5 points.
assert_split() {
	assert_share "$1" "${2:-}sixty" 55 64
	assert_share "$1" "${2:-}thirty" 25 34
	assert_share "$1" "${2:-}ten" 5 14
}

# folded_sum FILE REGEX: the weight of the stacks that match.
folded_sum() {
	grep -aE -- "$2" "$1" | awk '{ sum += $NF } END { printf "%.0f\n", sum }'
}

# assert_mostly FILE PART WHOLE: of the stacks that match WHOLE, 99% by weight match PART.
assert_mostly() {
	assert_between $((100 * $(folded_sum "$1" "$2") / $(folded_sum "$1" "$3"))) 99 100 "the share of $2"
}

# The checks below run natively and in the guest. Start-up, which has no main() yet and is slow
# in the guest, is outside what they measure.

check_stacks_of_c() {
	local room=()
	# An emulated arm64 CPU that takes samples can keep the other, and so the reader, waiting for seconds.
	[[ $HOSTTYPE != aarch64 ]] || room=(-b 32M)
	cp "$WORKLOADS/shares" program
	run_ok ktrace profile "${room[@]}" --format json --lines -o c.folded -o c.dat -- ./program plain 2000
	assert_count c.folded ';main;(sixty|thirty|ten);burn;churn [0-9]' 3
	assert_mostly c.folded ';main;(sixty|thirty|ten);burn' ';burn'
	assert_json out ".lines[0] | .function == \"churn\" and (.file | endswith(\"shares.c\")) and
		($(grep -n 'the hot line' "$TOP/tests/workloads/shares.c" | cut -d: -f1) - .line | . == 0 or . == 1)"
	mv out live.json
	rm program
	run_ok ktrace profile --format json --lines -i c.dat -o again.folded
	cmp out live.json
	cmp c.folded again.folded
}

check_split_of_rust() {
	need shares_rust
	run_ok ktrace profile --format json -o rust.folded -- shares_rust 2000
	assert_split out shares_rust::work::
	assert_mostly rust.folded ';main;.*;shares_rust::main;shares_rust::work::' '::burn'
	assert_has rust.folded '::burn;shares_rust::work::stir'
}

check_threads_children_and_signals() {
	run_ok ktrace profile -o all.folded -- sh -c 'shares family 1000; shares_cxx 200; shares deep 100'
	assert_mostly all.folded ';start_thread;in_thread;sixty;burn' ';in_thread;'
	assert_mostly all.folded ';main;family;thirty;burn' ';thirty;'
	assert_mostly all.folded ';main;family;.*raise;.*;on_signal;ten;burn' ';ten;'
	assert_between $(($(folded_sum all.folded ';thirty;') / 1000000)) 200 400 "the child's time"
	assert_has all.folded '^shares_cxx;.*;main;operator\(\);shop::Mill<unsigned int>::grind'
	assert_has all.folded '^shares;\[truncated\];deep;sixty;burn'
	assert_has out 'stacks go past what could be copied'
}

check_jit_names() {
	run_ok ktrace profile -o jit.folded -- shares jit 300
	rm "$(head -n1 out)"
	assert_mostly jit.folded ';main;jit;JS:\*render <b>;sixty;burn' ';burn'
}

check_waits_and_wall_time() {
	run_ok ktrace profile --wall --threads --format json -o wall.folded -o wall.dat -- shares waits 400
	local nap lock tid lifetime
	nap=$(folded_sum wall.folded ';main;waits;nap;usleep;.*schedule.*;\[woken by an interrupt\]')
	lock=$(folded_sum wall.folded ';main;waits;take_lock;.*futex.*;\[woken by holder\]')
	assert_between $((nap / 1000000)) 300 4000 "the sleep"
	assert_between $((lock / 1000000)) 400 8000 "the lock wait"
	assert_between $(($(folded_sum wall.folded ';sixty;burn' ) / 1000000)) 150 8000 "the work"
	assert_json out '(.threads | length) == 2 and .total == ([.threads[].lifetime_ns] | add)'
	assert_json out '.threads[0].lifetime_ns >= 1400e6 and .threads[1].lifetime_ns >= 800e6'
	while read -r tid lifetime; do
		assert_eq "$(folded_sum wall.folded "^[a-z]+ \($tid\);")" "$lifetime" "the time of $tid"
	done < <(jq -r '.threads[] | "\(.tid) \(.lifetime_ns)"' out)

	run_ok ktrace profile -i wall.dat --off-cpu -o off.folded
	assert_eq "$(folded_sum off.folded ';take_lock;.*\[woken by holder\]')" "$lock"
	assert_lacks off.folded 'waiting for a CPU|;churn [0-9]'
	run_ok ktrace profile --off-cpu -- shares waits 200
	assert_has out '\[woken by holder\]'
	assert_has out '^ +take_lock$'
}

# At a function's first instruction there is no frame yet, and at its return none is left.
check_stacks_at_probes() {
	run_ok ktrace profile -e "uprobe:$WORKLOADS/shares:leaf" -o entry.folded -- shares calls 1
	assert_eq "$(sed 's/^shares;_start;.*;main;//' entry.folded)" $'ten;leaf 10\nthirty;leaf 30'
	run_ok ktrace profile -e "uretprobe:$WORKLOADS/shares:leaf" -o return.folded -- shares calls 1
	assert_eq "$(sed 's/.*;main;//' return.folded)" $'ten 10\nthirty 30'
}
