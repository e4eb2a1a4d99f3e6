# shellcheck shell=bash
# Checks of lines, inlined copies and watchpoints, on tests/workloads/lined.c.
# shellcheck disable=SC2016 # the dollars are the scripts'

line_of() {
	grep -n "/\* $1 \*/" "$TOP/tests/workloads/lined.c" | cut -d: -f1
}

# assert_values TAG EXPECTED: what the script printed after that tag, in order.
assert_values() {
	assert_eq "$(sed -n "s/^$1 //p" out | paste -sd' ')" "$2" "$1 of $program"
}

check_lines_and_locals() {
	local program=$1
	cat >lines.kt <<-END
		probe process.statement("parse@lined.c:$(line_of LATE)") {
			printf("late %d/%d/%d\n", \$p->kind, \$calls, @var("last")->kind)
		}
		probe process.statement("*@lined.c:$(line_of LOOP)") { println("loop ", \$i) }
		probe process.function("scale") { printf("scale %d*%d\n", \$n, \$by) }
		probe process.function("note") { println("note") }
		probe process.function("note").inline { println("inline") }
		probe process.function("note").call { println("call ", \$n) }
		probe process.function("parse").callee("many") { println("many ", \$ninth) }
		probe process.function("p*@lined.c").return { println("back ", \$return) }
		probe process.plt("getppid") { println("plt ", ppfunc()) }
	END
	run_ok ktrace run lines.kt -- "$program"
	assert_values late "$(for i in {0..9}; do echo "10$i/$((i + 1))/10$i"; done | paste -sd' ')"
	if [[ $program == *clang-O2* ]]; then
		assert_has err 'counts there can be off'
	else
		assert_values loop '0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3 0 1 2 3'
	fi
	assert_values scale '0*3 50*2 51*2 2*3 52*2 53*2 4*3 54*2 55*2 6*3 56*2 57*2 8*3 58*2 59*2'
	assert_count out '^note$' 11
	assert_count out '^inline$' 10
	assert_values call 77
	assert_values many '0 1 2 3 4 5 6 7 8 9'
	assert_values back '0 2 4 6 8 10 12 14 16 18'
	assert_count out '^plt getppid$' 10
}

check_watched_variable() {
	run_ok ktrace stat -e watch:total -e watch:last.kind -e watch:total:rw --format csv -- lined-cc-O0-4
	assert_has out '^watch:total,56(,|$)'
	assert_has out '^watch:last_kind,10(,|$)'
	assert_has out '^watch:total_rw,147(,|$)'
	run_ok ktrace -e watch:total -f 'function == "parse"' -- lined-cc-O0-4
	assert_count out ' total: +function=parse ' 35
	run_ok ktrace run -e 'probe process.data("last").length(4).write { println("hit") }' -- lined-cc-O0-4
	assert_count out '^hit$' 10
}
