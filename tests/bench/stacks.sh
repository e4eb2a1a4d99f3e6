# shellcheck shell=bash
# Reading recordings of very many different stacks, each 30 calls deep.

# cost COMMAND...: sets $cpu to its least CPU time in three runs, and $megabytes to its largest size.
cost() {
	rm -f costs
	for _ in 1 2 3; do /usr/bin/time -a -f '%U %S %M' -o costs "$@" >/dev/null || exit; done
	read -r cpu megabytes < <(awk 'NR == 1 || $1 + $2 < least { least = $1 + $2 }
		$3 > most { most = $3 } END { print least, most / 1024 }' costs)
}

bench_native() {
	local count command peer_cpu peer_megabytes
	local -A first
	for count in 100000 1000000; do
		[[ -e $CACHE/stacks-$count.dat ]] ||
			ktrace heap --strict -b 256M --stack-size 1k -o "$CACHE/stacks-$count.dat" -- \
				branches $count 30 >/dev/null || { rm -f "$CACHE/stacks-$count.dat"; exit 1; }
		cost ktrace report --view stacks "$CACHE/stacks-$count.dat"
		peer_cpu=$cpu peer_megabytes=$megabytes
		for command in profile heap; do
			cost ktrace $command -i "$CACHE/stacks-$count.dat"
			figure "$command -i, $count stacks" "$cpu" "--view stacks" "$peer_cpu" "s of CPU" '<= 1'
			figure "  its memory" "$megabytes" "--view stacks" "$peer_megabytes" MiB '<= 1'
			if [[ ${first[$command]:-} ]]; then
				figure "  growth in time" "$cpu" "a tenth" "${first[$command]% *}" "s of CPU" '<= 13'
				figure "  growth in memory" "$megabytes" "a tenth" "${first[$command]#* }" MiB '<= 11'
			fi
			first[$command]="$cpu $megabytes"
		done
	done
}
