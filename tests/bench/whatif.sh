# shellcheck shell=bash disable=SC2154
# Each prediction comes from one recording, and is set against really making the change.
# $PROGRAMS chooses some of the programs, and $RUNS how often each is timed;
# COZ_SECONDS=0 leaves out coz.

programs=${PROGRAMS:-workers queue mutex barrier offpath sleeper crowd pipes}
runs=${RUNS:-5}

# Disturbances only add time, so the least of a few runs is the best estimate.
least_time() {
	local i least=0 time
	for ((i = 0; i < runs; i++)); do
		time=$("$@" | head -n 1)
		((least && least <= time)) || least=$time
	done
	echo "$least"
}

# Likewise, keeps the least disturbed recording of program $1 as run.dat, and prints its time.
record_least() {
	local i least=0 time
	for ((i = 0; i < runs; i++)); do
		ktrace whatif -o try.dat -- "$1" >try.out
		read -r time <try.out
		((least && least <= time)) || { least=$time && mv try.dat run.dat; }
	done
	echo "$least"
}

# Prints "FUNCTION SPEEDUP PREDICTED MEASURED" for each function of program $1.
compare_gains() {
	local program=$1 bare=$2 function speedup predicted
	for function in $(sed -n 's/^WORK(\(.*\))$/\1/p' "$TOP/tests/workloads/$program.c" | xargs); do
		for speedup in 25 50; do
			predicted=$(ktrace whatif -i run.dat --speedup "$function=$speedup%" --format json |
				jq .predicted_gain_percent)
			echo "$function $speedup $predicted" \
				"$(calc "100 * (1 - $(least_time "$program" "$function=$speedup") / $bare)")"
		done
	done
}

# Runs program $1 under coz for about $2 seconds, and prints the function whose line gains most.
coz_answer() {
	local source=$TOP/tests/workloads/$1.c line
	cc -O2 -gdwarf-3 -D_GNU_SOURCE -DREPEAT_FOR_COZ=$((2 * $2)) -pthread -o with_coz "$source" -ldl || return
	rm -f profile.coz
	timeout $((4 * $2)) coz run --source-scope "$source" --- ./with_coz >/dev/null 2>&1
	[[ -s profile.coz ]] || return
	# The slope of each line's gain against its speed-up, by least squares through the origin.
	line=$(awk -F '[\t=]' '
		$1 == "experiment" { line = $3; speedup = $5; time = $7 }
		$1 == "throughput-point" && $5 > 0 {
			n++; at[n] = line; by[n] = speedup; period[n] = time / $5
			if (speedup == 0) { base += time; done += $5 }
		}
		END {
			for (i = 1; done && i <= n; i++) {
				xy[at[i]] += by[i] * (1 - period[i] * done / base); xx[at[i]] += by[i] ^ 2
			}
			for (line in xx) if (xx[line] && (!best || xy[line] / xx[line] > most)) {
				best = line; most = xy[line] / xx[line]
			}
			sub(/.*:/, "", best); print best
		}' profile.coz)
	[[ $line ]] && sed -n "${line}s/^WORK(\(.*\))$/\1/p" "$source" | grep .
}

bench_native() {
	local name program bare recorded top hottest best right=0 count=0 slowdowns=() slowest=0 answer
	local coz_seconds=${COZ_SECONDS:-30} start
	need jq
	# The programs are sized for two CPUs.
	taskset -pc "$(taskset -pc $$ | sed 's/.*: //' | tr , '\n' |
		awk -F- '{ for (i = $1; i <= $NF; i++) print i }' | head -n 2 | paste -sd,)" $$ >/dev/null
	for name in $programs; do
		program=whatif_$name
		bare=$(least_time "$program")
		recorded=$(record_least "$program")
		slowdowns+=("$(calc "100 * ($recorded / $bare - 1)")")
		MEASURE_OUT=answer measure 3 ktrace whatif -i run.dat --format json
		slowest=$(calc "($seconds * 1e6 / $bare > $slowest ? $seconds * 1e6 / $bare : $slowest)")
		top=$(jq -r '.functions[0].function' answer)
		hottest=$(jq -r '.functions | max_by(.cpu_percent).function' answer)
		compare_gains "$program" "$bare" >gains
		best=$(awk '$2 == 50' gains | sort -k4gr | awk 'NR == 1 { print $1 }')
		count=$((count + 1))
		[[ $top != "$best" ]] || right=$((right + 1))
		echo "$name: best $best; ktrace ranks $top first, in $(calc "$recorded / 1e6 + $seconds") s; most CPU time $hottest"
		if ((coz_seconds)) && command -v coz >/dev/null; then
			start=$SECONDS
			answer=$(coz_answer "$program" "$coz_seconds") || answer=nothing
			echo "    coz ranks $answer first, in $((SECONDS - start)) s"
		fi
		awk '{ printf "    %-12s %d%%: predicted %5.1f, measured %5.1f\n", $1, $2, $3, $4 }' gains
		awk '{ print ($3 > $4 ? $3 - $4 : $4 - $3) }' gains >>errors
	done
	mapfile -t errors < <(sort -g errors)
	bound "median error of ${#errors[@]} predictions" "$(median "${errors[@]}")" points '<= 3'
	bound "worst error" "${errors[-1]}" points '<= 10'
	bound "programs whose best function is ranked first" "$right" "of $count" ">= $count"
	bound "slowdown while recording, at worst" "$(printf '%s\n' "${slowdowns[@]}" | sort -g | tail -n 1)" % '< 5'
	bound "analysis time over run time, at worst" "$slowest" times '< 1'
}
