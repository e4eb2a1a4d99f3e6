# shellcheck shell=bash disable=SC2154
# Each prediction comes from one recording, and is set against really making the change.
# $PROGRAMS chooses some of the programs, and $RUNS how often each is timed; COZ_SECONDS=0 leaves
# out coz. With $KEEP, recordings and timings stay in that folder, and later runs use them again.

# shellcheck source=tests/support/whatif.sh
. "$TOP/tests/support/whatif.sh"

own='workers queue mutex barrier offpath sleeper crowd pipes rounds pool polling loopback'
runs=${RUNS:-9}

# Debian's programs, each with one function that slowed.c makes slower: "FUNCTION ROUNDS COMMAND".
declare -A real=(
	[xz:workers]='lzma_crc64 250000 xz -T2 -3 --block-size=1MiB -c small'
	[xz:reader]='read 120000 xz -T2 -1 --block-size=512KiB -c small'
	[pigz:workers]='deflate 35000 pigz -p 2 -c large'
	[pigz:reader]='read 35000 pigz -p 2 -1 -c large'
	[pigz:writer]='write 70000 pigz -p 2 -c large'
	[zstd:reader]='fread 25000 zstd -T2 -6 -B1M -c large'
	[zstd:writer]='fwrite 70000 zstd -T2 -6 -B1M -c large'
	[cc1:make]='start 50000000 make -s -B -j2'
	[as:make]='start 30000000 make -s -B -j2'
	[ld:make]='start 200000000 make -s -B -j2'
	[redis-server:loopback]='write 3000000 bash redis.sh'
	[redis-benchmark:loopback]='send 15000 bash redis.sh'
)
programs=${PROGRAMS:-$own $(printf '%s\n' "${!real[@]}" | sort)}

prepare_real() {
	local i
	cc -O2 -g -D_GNU_SOURCE -shared -fPIC -o slowed.so "$TOP/tests/bench/slowed.c" -ldl
	head -c 16M "$(gcc -print-prog-name=cc1)" >large
	tail -c 4M large >small
	for i in {1..10}; do
		seq $((i % 3 * 20 + 3)) | sed "s/.*/int f${i}_&(int n) { int s = 0; while (n--) s += n % (s + &); return s; }/" >"part$i.c"
	done
	echo 'int main(void) { return 0; }' >program.c
	printf 'CC = %s\nCFLAGS = -O2\nprogram: program.o %s\n' "$(PATH=/usr/bin command -v gcc)" "$(echo part{1..10}.o)" >Makefile
	cat >redis.sh <<-'END'
		port=$((20000 + RANDOM % 10000))
		exec 3< <(exec redis-server --bind 127.0.0.1 --port $port --save '')
		grep -q 'Ready to accept' <&3 && redis-benchmark -p $port -c 8 -n 8000 -t set -q
		kill -9 $!
		wait $! || true
	END
}

# launch NAME FUNCTION SPEEDUP [WORDS...]: runs the program, after the words, with that function made
# so many percent faster. Prints the microseconds that it took.
launch() {
	local name=$1 function=$2 speedup=$3 rounds command start=${EPOCHREALTIME/./}
	shift 3
	if [[ $name != *:* ]]; then
		"$@" "whatif_$name" "$function=$speedup" >launch.out
		head -n 1 launch.out
		return
	fi
	read -r function rounds command <<<"${real[$name]}"
	# shellcheck disable=SC2086
	"$@" env -u MAKEFLAGS LD_PRELOAD="$PWD/slowed.so" SLOWED="${name%:*} $function $((rounds * (100 - speedup) / 100))" \
		sh -c 'exec "$@" >/dev/null' sh $command >launch.out
	if (($#)); then jq '.wall_ns / 1000 | floor' launch.out; else echo $((${EPOCHREALTIME/./} - start)); fi
}

# Prints "FUNCTION SPEEDUP" for each change to try in program $1.
changes() {
	if [[ $1 == *:* ]]; then
		printf 'extra_work %s\n' 50 100
	else
		sed -n 's/^WORK(\(.*\))$/\1 25\n\1 50/p' "$TOP/tests/workloads/whatif_$1.c"
	fi
}

# A shared machine has fast spells as well as slow ones, and a short run fits into one more often
# than a long one. So the least times would overstate every gain, and this takes medians, over rounds
# in a random order. It keeps the median recording as $2.dat, and "FUNCTION SPEEDUP TIME" for each
# change in $2.times, with "none" and "recorded" too, and as "spread" the unchanged runs' quartile range.
study() {
	local i function speedup sorted
	for ((i = 0; i < runs; i++)); do
		while read -r -u 3 function speedup; do
			if [[ $function == recorded ]]; then
				echo "recorded 0 $(launch "$1" none 0 ktrace whatif -o "try$i.dat" --format json --) $i"
			else
				echo "$function $speedup $(launch "$1" "$function" "$speedup")"
			fi
		done 3< <({ printf '%s 0\n' none recorded && changes "$1"; } | shuf)
	done >all.times
	sort -k3n all.times | awk -v middle=$(((runs + 1) / 2)) '++seen[$1, $2] == middle' | sort >"$2.times"
	mv "try$(awk '$1 == "recorded" { print $4 }' "$2.times").dat" "$2.dat"
	rm -f try*.dat
	mapfile -t sorted < <(awk '$1 == "none" { print $3 }' all.times | sort -n)
	echo "spread 0 $((sorted[runs * 3 / 4] - sorted[runs / 4]))" >>"$2.times"
}

time_of() {
	awk -v change="$2 $3" '$1 " " $2 == change { print $3 }' "$1.times"
}

# Prints "FUNCTION SPEEDUP MEASURED PREDICTED LOW HIGH TRUST" for program $1, as studied in $2.
compare_gains() {
	local function speedup
	changes "$1" | while read -r function speedup; do
		echo "$function $speedup" \
			"$(calc "100 * (1 - $(time_of "$2" "$function" "$speedup") / $(time_of "$2" none 0))")" \
			"$(ktrace whatif -i "$2.dat" --speedup "$function=$speedup%" --top 1 --format json |
				jq -r '"\(.predicted_gain_percent) \(.low_gain_percent) \(.high_gain_percent) \(.trust)"')"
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

# Says what is ranked first in our own program $1, and fails unless that measured best.
compare_ranking() {
	local top best start=$SECONDS answer coz_seconds=${COZ_SECONDS:-30}
	top=$(jq -r '.functions[0].function' answer)
	best=$(awk '$2 == 50' gains | sort -k3gr | awk 'NR == 1 { print $1 }')
	echo "    best $best; ktrace ranks $top first; most CPU time $(jq -r '.functions | max_by(.cpu_percent).function' answer)"
	if ((coz_seconds)) && command -v coz >/dev/null; then
		answer=$(coz_answer "whatif_$1" "$coz_seconds") || answer=nothing
		echo "    coz ranks $answer first, in $((SECONDS - start)) s"
	fi
	[[ $top == "$best" ]]
}

# summarize WHOSE FILE: of the lines of compare_gains.
summarize() {
	local errors
	[[ -s $2 ]] || return 0
	awk '{ print ($3 > $4 ? $3 - $4 : $4 - $3), $7 }' "$2" | sort -g >errors
	mapfile -t errors < <(cut -d' ' -f1 errors)
	bound "$1: median error of ${#errors[@]} predictions, the worst being ${errors[-1]}" "$(median "${errors[@]}")" points '<= 2'
	bound "$1: worst error of the $(grep -c good errors) called good" "$(awk '$2 == "good" { worst = $1 } END { print worst + 0 }' errors)" points '<= 5'
	bound "$1: furthest that the truth is outside the bounds" \
		"$(awk '{ print ($3 < $5 ? $5 - $3 : $3 > $6 ? $3 - $6 : 0) }' "$2" | sort -g | tail -n 1)" points '<= 5'
	bound "$1: slowdown while recording, at worst" "$(sort -g "$2.slowdowns" | tail -n 1)" % '< 5'
}

bench_native() {
	local name kept sort bare right=0 count=0 slowest=0
	need jq xz pigz zstd redis-server redis-benchmark
	# The programs are sized for two CPUs.
	taskset -pc "$(taskset -pc $$ | sed 's/.*: //' | tr , '\n' |
		awk -F- '{ for (i = $1; i <= $NF; i++) print i }' | head -n 2 | paste -sd,)" $$ >/dev/null
	use_private_libc
	prepare_real
	for name in $programs; do
		kept=${KEEP:-.}/$name sort=own
		[[ $name != *:* ]] || sort=real
		[[ -s $kept.times ]] || study "$name" "$kept"
		bare=$(time_of "$kept" none 0)
		calc "100 * ($(time_of "$kept" recorded 0) / $bare - 1)" | xargs >>$sort.slowdowns
		MEASURE_OUT=answer measure 1 ktrace whatif -i "$kept.dat" --format json
		slowest=$(calc "($seconds * 1e6 / $bare > $slowest ? $seconds * 1e6 / $bare : $slowest)")
		echo "$name: $((bare / 1000)) ms, half of the runs within $(($(time_of "$kept" spread 0) / 1000)), $(($(time_of "$kept" recorded 0) / 1000)) while recorded"
		compare_gains "$name" "$kept" | tee -a $sort >gains
		awk '{ printf "    %-12s %3d%%: measured %5.1f, predicted %5.1f,", $1, $2, $3, $4
			for (i = 7; i <= NF; i++) printf " %s", $i; print "" }' gains
		[[ $sort == own ]] || continue
		count=$((count + 1))
		! compare_ranking "$name" || right=$((right + 1))
	done
	summarize "Debian's programs" real
	summarize "our own programs" own
	bound "our own programs whose best function is ranked first" "$right" "of $count" ">= $count"
	bound "analysis time over run time, at worst" "$slowest" times '< 1'
}
