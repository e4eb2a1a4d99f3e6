# shellcheck shell=bash
# `compare_WHAT PROGRAM` runs one of programs.bash under ktrace and an independent tool.
# Two runs of a threaded program or a server never agree, so both tools watch the same one, but
# for the heap. No tolerance depends on how long a run takes, so a crowded machine passes too.
# shellcheck source=tests/peers/programs.bash
. "$TOP/tests/peers/programs.bash"

export LC_ALL=C

# assert_doubts JSON [KIND...]: these runs are healthy, so no other kind of doubt may be raised.
assert_doubts() {
	local file=$1
	shift
	assert_eq "$(jq -r '.doubts[] | select(.kind | IN($ARGS.positional[]) | not) | .message' \
		"$file" --args "$@")" "" "the doubt"
	assert_json "$file" '.exact == (.doubts == [])'
}

# The doubts that a program gives cause for, where perf events are used. libuv's poll has a large
# array on its stack, and the kernel's copy stops at a page that was never touched. A setuid
# program below the command runs unwatched for a moment.
declare -A excused=([node]=truncated-stacks [setuid]=detached)

# assert_no_lines FILE WHAT: FILE lists the differences.
assert_no_lines() {
	[[ ! -s $1 ]] || fail "$2: $(<"$1")"
}

# Calls, with strace

# Prints "name calls errors cut" from the output of strace -C. It leaves out of its table the calls
# that a thread was in as its process ended, which the kernel ends as interrupted: those are "cut".
strace_counts() {
	awk '/ = \?( <unavailable>)?$/ { name = $2 == "<..." ? $3 : $2; sub(/\(.*/, "", name); cut[name]++ }
		/^[a-z]/ && $2 ~ /^[0-9]+$/ && $1 != "total" { calls[$1] = $2; errors[$1] = $3; cut[$1] += 0 }
		END { for (name in cut) print name, calls[name] + 0, errors[name] + 0, cut[name] }' "$1"
}

compare_calls() {
	local start
	need strace
	run_ok "program_$1" ktrace syscalls --summary --format json -b 32M -o both.dat -- \
		strace -f -C -U name,calls,errors -e raw=all -o strace.log
	assert_doubts out
	# What strace does is cut away, and so is what its child does before the exec.
	start=$(ktrace syscalls -i both.dat -e execve --format json | jq -s '.[1].ts')
	ktrace report -F 'common_comm != "strace"' --from "${start:0:-9}.${start: -9}" -o program.dat both.dat
	ktrace syscalls -i program.dat --summary --format json >summary.json
	jq -r '.syscalls[] | "\(.name) \(.calls) \(.errors)"' summary.json | sort >ours
	strace_counts strace.log | sort >theirs
	assert_has theirs '^execve [1-9]'
	join -a 1 -a 2 -e 0 -o auto ours theirs |
		awk '$2 < $4 || $2 > $4 + $6 || $3 < $5 || $3 > $5 + $6' >differences
	assert_no_lines differences "name, our calls and errors, strace's, and those cut short"

	ktrace hist -i program.dat -e raw_syscalls:sys_enter --latency --by id.syscall --format json >hist.json
	assert_eq "$(jq -c '[.rows[] | [.id, .count]] | sort' hist.json)" \
		"$(jq -c '[.syscalls[] | [.name, .calls]] | sort' summary.json)" "the table of hist"
}

# Time and switches, with getrusage

# In milliseconds, of all CPUs: interrupts, and what a hypervisor took.
time_taken_away() {
	local field
	read -ra field </proc/stat
	echo $(((field[6] + field[7] + field[8]) * 10))
}

# run_timed PROGRAM KTRACE_ARG...: GNU time runs inside the trace, and reports on all below it.
run_timed() {
	local program=$1 before user system
	shift
	need /usr/bin/time
	before=$(time_taken_away)
	run_ok "program_$program" ktrace "$@" -- /usr/bin/time -o rusage -f '%e %U %S %w %c %R %F'
	taken_ms=$(($(time_taken_away) - before))
	read -r elapsed_ms user system yields preemptions minor_faults major_faults < <(tr -d . <rusage)
	elapsed_ms=$((10#$elapsed_ms * 10))
	cpu_ms=$(((10#$user + 10#$system) * 10))
}

# assert_cpu_time NS [UNKNOWN_NS]
# ktrace times a task from switch to switch, which includes what was taken away; getrusage need not.
# GNU time cuts two figures to 10 ms, and /proc/stat three. The tenth is for the switches themselves
# and the freeing of memory at exit, which each side books in its own way.
assert_cpu_time() {
	assert_between $(($1 / 1000000)) $((cpu_ms * 9 / 10 - 10 - ${2:-0} / 1000000)) \
		$((cpu_ms * 11 / 10 + 50 + taken_ms)) "the CPU time in ms"
}

compare_stat() {
	local tasks switches faults
	run_timed "$1" stat --format json -e sched:sched_process_fork
	assert_doubts out "${excused[$1]:-}"
	[[ $(jq .exact out) == true ]] || return 0
	assert_cpu_time "$(jq .task_clock_ns out)"
	# perf's counters include GNU time's own few switches, and stop early in a task's exit. What
	# follows takes under a tenth of the CPU time, so it has about that share of the preemptions.
	tasks=$(jq '.events[0].count + 1' out)
	switches=$((yields + preemptions))
	assert_between "$(jq .context_switches out)" $((switches - preemptions / 10 - 5 * tasks)) \
		$((switches + 30)) "the number of switches"
	# Only getrusage counts the pages that exec touches for a task; only perf counts faults that
	# fail or are tried again, and the 100 or so of GNU time.
	faults=$((minor_faults + major_faults))
	assert_between "$(jq .page_faults out)" $((faults - faults / 50 - 10 * tasks)) \
		$((faults + faults / 20 + 200)) "the number of faults"
}

compare_sched() {
	local tasks run unknown switches preempted
	run_timed "$1" record -o sched.dat -e sched:sched_switch -e sched:sched_waking
	run_ok ktrace report --view sched --format json sched.dat
	read -r tasks run unknown switches preempted < <(jq -r '[.tasks[] | select(.comm != "time")] |
		[length, (map([.run_ns, .unknown_ns, .switches, .preempted]) | transpose[] | add)] | @tsv' out)
	if ((unknown)); then assert_doubts out unknown-time; else assert_doubts out; fi
	assert_json out 'all(.tasks[]; .run_ns)'
	assert_cpu_time "$run" "$unknown"
	# A task's usage is handed on before its last switch, and it may be preempted in between. A
	# task that is preempted as it prepares to sleep is runnable to both.
	assert_between "$switches" $((yields + preemptions - tasks)) $((yields + preemptions + 3 * tasks)) \
		"the number of switches"
	assert_between "$preempted" $((preemptions - tasks)) $((preemptions + 2 * tasks + yields / 20)) \
		"the number of preemptions"
}

compare_wall() {
	run_timed "$1" profile --wall --format json -b 32M
	assert_doubts out "${excused[$1]:-}"
	assert_cpu_time "$(jq '[.threads[] | select(.comm != "time") | .running_ns] | add' out)"
	assert_json out '.total == ([.threads[].lifetime_ns] | add)'
	# GNU time lives through all that it measures, and sleeps only while it measures.
	assert_json out ".threads[] | select(.comm == \"time\") |
		.lifetime_ns >= ${elapsed_ms}e6 and .blocked_ns > 0 and .lifetime_ns >= .blocked_ns"
}

# The hottest functions, with perf

# Prints "module<TAB>function" for each of perf's samples of the program.
perf_samples() {
	perf script -i perf.data -F comm,ip,sym,dso | sed -E '/^ *ktrace/d
		s/^.{16} +([0-9a-f]+) (.*) \((.*)\)$/\3\t\2\t\1/
		s/^\[kernel[^\t]*/[kernel]/; s/^[^\t]*\///; s/^perf-[0-9]+\.map/[jit]/'
}

# Go's own tool names what perf cannot: a stripped Go program keeps a table for its runtime.
name_go_samples() {
	grep -v $'^gofmt\t' "$1"
	awk -F '\t' '$1 == "gofmt" { print $3 }' "$1" | go tool addr2line "$(command -v gofmt)" |
		awk 'NR % 2 { print "gofmt\t" $0 }'
}

# Each module's and each function's share of the samples must agree within five standard errors.
# The C library is compared as a whole: its functions have many names each, and where it has DWARF
# only ktrace tells apart what was inlined.
compare_functions() {
	need perf
	run_ok "program_$1" perf record -q -N --no-buildid --no-bpf-event -e cpu-clock -F 2999 -o perf.data -- \
		ktrace profile --format json -F 1999 -b 32M --
	assert_doubts out "${excused[$1]:-}"
	perf_samples >theirs
	if [[ $1 == gofmt ]]; then
		name_go_samples theirs >named
		mv named theirs
	fi
	jq -r '(.total / .samples) as $period | .functions[] | select(.self > 0) |
		[(.module | sub(".*/"; "")), .function, .self / $period] | @tsv' out >ours
	awk -F '\t' '{
			side = FILENAME == "ours"; weight = side ? $3 : 1; all[side] += weight
			sub(/\.(cold|part|isra|constprop|lto_priv).*/, "", $2)
			sub(/^\[.*|.*\+0x.*/, "", $2)
			count[$1, side] += weight; keys[$1]
			if ($1 !~ /^(libc\.|ld-)/) { count[$1 " " $2, side] += weight; keys[$1 " " $2] }
		}
		END {
			if (all[0] < 50 || all[1] < 50) print "too few samples:", all[1], all[0]
			else for (key in keys) {
				both = (count[key, 0] + count[key, 1]) / (all[0] + all[1])
				gap = count[key, 1] / all[1] - count[key, 0] / all[0]
				error = sqrt(both * (1 - both) * (1 / all[0] + 1 / all[1]))
				if (gap * gap > (5 * error + 0.005) ^ 2)
					print key, count[key, 1] + 0 "/" all[1], count[key, 0] + 0 "/" all[0]
			}
		}' ours theirs >differences
	assert_no_lines differences "our share and perf's"
}

# Allocations, with heaptrack

# with_own_libraries COMMAND...: runs it with copies in the place of the libraries that ktrace heap
# probes, so that no probe touches a file that the rest of the machine runs.
with_own_libraries() {
	local libraries
	mapfile -t libraries < <(/sbin/ldconfig -p |
		awk '$1 ~ /^(libc\.|ld-|libstdc\+\+|lib.*malloc)/ { print $NF }' | xargs realpath | sort -u)
	mkdir -p copies # make allocates for each file beside its Makefile
	# shellcheck disable=SC2016
	unshare -m bash -ec 'for file in $0; do
			copy=$(mktemp -p copies) && cp -p "$file" "$copy" && mount --bind "$copy" "$file"
		done
		exec "$@"' "${libraries[*]}" "$@"
}

watch_by_ktrace() {
	with_own_libraries ktrace heap --probes --format json --top 1 -b 64M ${user:+--user "$user"} -- "$@"
}

watch_by_preload() {
	install "$(command -v ktrace)" .
	with_own_libraries ${user:+"${as_nobody[@]}"} ./ktrace heap --preload --format json --top 1 -- "$@"
}

# Nothing is preloaded into a setuid program, so heaptrack gets a plain copy of that. It gets
# the same mounts, which mount reads.
watch_by_heaptrack() {
	if [[ -u $1 ]]; then
		install "$1" .
		set -- "./${1##*/}" "${@:2}"
	fi
	install -d -o "${user:-root}" heaptrack
	with_own_libraries ${user:+"${as_nobody[@]}"} heaptrack --raw -o "$PWD/heaptrack/log" "$@"
}

# Prints the allocations, their bytes, and the peak. The lines are "+ SIZE STACK ADDRESS" and
# "- ADDRESS". The first is the pool that the C++ library, which heaptrack brings in, keeps.
heaptrack_totals() {
	zstd -dcf heaptrack/log.raw.* | awk -v own="$1" '
		function hex(text, i, n) {
			for (i = 1; i <= length(text); i++) n = n * 16 + index("123456789abcdef", substr(text, i, 1))
			return n
		}
		$1 == "+" && own-- <= 0 { calls++; bytes += held[$4] = hex($2); now += held[$4]; if (now > peak) peak = now }
		$1 == "-" { now -= held[$2]; delete held[$2] }
		END { printf "%d %.0f %.0f\n", calls, bytes, peak }'
}

# In per cent. A server's allocations follow how its requests arrive, and node's its collector and
# compiler threads. The others do the same in every run.
declare -A heap_varies=([nginx]=2 [redis]=5 [node]=5)

# assert_near ACTUAL EXPECTED PERCENT SLACK WHAT
assert_near() {
	local slack=$(($2 * $3 / 100 + $4))
	assert_between "$1" $(($2 - slack)) $(($2 + slack)) "$5"
}

# Each tool would count the other's allocations, so they take turns. heaptrack adds variables to the
# environment, which programs copy, and thread-local data: hence the few calls and bytes of slack.
compare_heap() {
	local alone=1 user watcher calls bytes peak percent=${heap_varies[$1]:-0}
	need heaptrack zstd
	run_ok "program_$1" watch_by_heaptrack
	read -r calls bytes peak < <(heaptrack_totals "$([[ $1 == node ]] && echo 0 || echo 1)")
	((calls > 0)) || fail "heaptrack saw nothing"
	for watcher in watch_by_ktrace watch_by_preload; do
		[[ $1-$watcher != setuid-watch_by_preload ]] || continue
		run_ok "program_$1" "$watcher"
		grep -ao '{"allocations".*' out >heap.json
		assert_doubts heap.json
		assert_near "$(jq .allocations heap.json)" "$calls" "$percent" 25 "the number of allocations"
		assert_near "$(jq .allocated_bytes heap.json)" "$bytes" "$percent" 2048 "the sum of their sizes"
		assert_near "$(jq .peak_bytes heap.json)" "$peak" "$percent" 2048 "the peak"
	done
}

# The whole job, with its threads and children. These programs are taken to be free of misuse.
compare_misuse() {
	[[ $1 != gofmt ]] || skip "nothing can be preloaded into it"
	run_ok "program_$1" watch_by_preload
	grep -ao '{"allocations".*' out >heap.json
	assert_json heap.json '.misuse == [] and .allocations > 0 and all(.doubts[]; .message | test("ran without"))'
}
