# shellcheck shell=bash
# What an event and a sample take, for ktrace-fleet(7).

# bytes_each FILE COUNT
bytes_each() {
	calc "$(stat -c %s "$1") / $2"
}

bench_native() {
	local events count
	for events in raw_syscalls sched:sched_switch,sched:sched_waking; do
		ktrace record -e "${events%,*}" -e "${events#*,}" -o events.dat -- \
			sh -c 'tar cf - -C /usr/include linux c++ | gzip >/dev/null'
		count=$(ktrace report --summary --format json events.dat | jq .events)
		ktrace report --format clickhouse -o rows events.dat
		bound "$events, recorded" "$(bytes_each events.dat "$count")" bytes '< 30'
		bound "$events, as a row" "$(bytes_each rows "$count")" bytes '< 250'
	done
	count=$(ktrace profile --format json -o samples.dat -- /usr/bin/python3 -c 'import ast, glob
for f in glob.glob("/usr/lib/python3*/*.py"): ast.dump(ast.parse(open(f, "rb").read()))' | jq .samples)
	bound "a sample of Python" "$(bytes_each samples.dat "$count")" bytes '< 200'
}
