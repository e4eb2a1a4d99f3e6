# shellcheck shell=bash
# ktrace calls. workloads/exits.c says how often each of its functions is called.
# shellcheck source=tests/support/returns.sh
. "$TOP/tests/support/returns.sh"

# calls ARG...: runs that, and leaves in `graph` what follows the bar of each line.
calls() {
	[[ -e $TRACEFS/uprobe_events ]] || skip 'this kernel has no uprobes'
	run_ok ktrace calls "$@"
	sed -n 's/^[^|]*|  //p' out >graph
}

# entries: those lines of `graph` that open a call, without the ends that a change of CPU alters.
entries() {
	sed -nE '/^(#[0-9]+)? *\}/d; s/\)( \{| = .*|;.*)$/)/p' graph
}

test_counts() {
	calls -l main -- exits
	check_counts_of_calls
}

test_counts_equal_uftraces() {
	need uftrace
	uftrace record --no-libcall --no-event "$WORKLOADS/exits_pg" no-fibres
	calls --summary --format csv -n spins -- exits no-fibres
	assert_eq "$(counts)" "$(uftrace report -f call | awk 'NR > 2 { print $2 "=" $1 }' | LC_ALL=C sort | xargs)"
}

test_nesting_arguments_and_results() {
	calls -l 'hands_*' -l inner -l 'to_*' -l jumps_out --args -- exits
	assert_eq "$(entries | head -4)" $'hands_over(n=0)\n  inner(n=1)\ninner(n=0)\nto_library(text="5")'
	assert_count graph '^\} = 1[01][0-9] /\* hands_over \*/$' 10
	assert_count graph 'did not return' 6
	assert_eq "$(entries | grep jump | head -3)" $'hands_to_jumper(n=0)\n  jumps_out(n=0)\njumps_out(n=1)'
}

test_each_fibre_has_its_own_nesting() {
	calls -l fibre -l gives_way --args -- exits
	assert_eq "$(entries | LC_ALL=C sort | uniq -c | xargs)" \
		'10 gives_way(me=0) 10 #1 gives_way(me=1) 1 #1 fibre(me=1) 1 fibre(me=0)'
	assert_lacks graph 'me=0\) = 1|did not return'
}

test_times_add_up() {
	calls --summary --format json -n 'fibre' -n gives_way -- exits
	assert_json out '.functions | INDEX(.function) | (map(.self_ns) | add) == .main.total_ns and
		.fib.total_ns == .fib.max_ns and .inner.self_ns >= 60e6 and .jumps_out.unreturned == 3'
	assert_has err "own cost.* dominates the time of .*fib"
	assert_lacks err "dominates the time of .*inner"
}

test_slower_and_depth() {
	calls --slower 2ms -l main -l inner -l has_table -o slow.dat -- exits
	assert_count graph '^  inner\(' 30
	assert_between "$(sed -n '/has_table(/p' graph | wc -l)" 0 5
	calls --max-graph-depth 2 --summary --format csv -- exits no-fibres
	assert_has out '^fib,1,'
	assert_has out '^inner,10,'
}

test_library_and_system_calls() {
	calls -l inner -l jumps_out --libcalls --kernel --args -- exits no-fibres
	assert_eq "$(entries | head -3 | sed 's/(.*//')" $'inner\n  usleep\n    sys_clock_nanosleep'
	assert_count graph '^ *sys_clock_nanosleep\(CLOCK_REALTIME' 30
	assert_count graph '^  longjmp\(' 3
	assert_lacks err 'longjmp.* ended in a tail call'
}

test_a_recording_serves_every_reader() {
	calls --args -o run.dat -o live.folded -- exits
	mv graph live
	calls -i run.dat
	assert_eq "$(entries)" "$(mv live graph && entries)"
	run_ok ktrace report --view funcs --format csv run.dat
	assert_has out '^fib,177,'
	run_ok ktrace report -o saved.folded run.dat
	assert_eq "$(<saved.folded)" "$(<live.folded)"
	assert_has live.folded '^exits;main;hands_over;inner [0-9]{8,}$'
	run_ok ktrace report --format perfetto run.dat
	assert_json out '[.traceEvents[] | select(.ph == "B" and .name == "gives_way") | .tid] | [length, (unique | length)] == [20, 2]'
}

test_a_running_program() {
	local pid
	mkfifo go
	cp "$BASH" shell
	# shellcheck disable=SC2016
	./shell -c 'read -r <go; for i in 1 2 3; do eval :; done' &
	pid=$!
	eventually grep -q '^shell' "/proc/$pid/comm"
	start_ktrace calls -l eval_builtin --summary --format csv -x "$pid"
	echo >go
	wait
	assert_eq "$(counts)" eval_builtin=3
}

test_exceptions_panics_and_goroutines() {
	calls --summary --format json -- throws
	assert_json out '.functions[] | select(.function == "shop::Cart::check") | .calls == 5 and .unreturned > 0'
	need exits_rust exits_go
	calls --summary --format json -- exits_rust
	assert_json out '[.functions[] | [.function, .calls, .unreturned]] | index([["exits_rust::risky", 100, 25]]) and length <= 3'
	calls --args -- exits_go
	assert_count graph '^#[0-9]+ +main.descend\(depth=50\)' 20
	assert_count graph '= 50 /\* main.descend' 20
	assert_lacks err 'did not return'
}

test_mistakes() {
	run ktrace calls
	assert_status 2
	assert_has err 'needs a program'
	run ktrace calls -l 'nothing_*' -- exits
	assert_status 2
	run ktrace calls -l fib -n fib -- exits
	assert_has err 'no function is left'
}
