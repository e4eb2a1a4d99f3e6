# shellcheck shell=bash
# profile --annotate, and the files that are made of code and lines.
# shellcheck source=tests/support/tmux.sh
. "$TOP/tests/support/tmux.sh"

SOURCE=$TOP/tests/workloads/divides.c
SLOW=$(sed -n '/\/\* slow/=' "$SOURCE")
BOTH=$(sed -n '/\/\* both/=' "$SOURCE")

# record COMPILER FLAG...: builds ./divides, and profiles it into run.dat.
record() {
	need "$1"
	"$@" -o divides "$SOURCE"
	run_ok ktrace profile -F 1999 -o run.dat -- ./divides 40
}

test_instructions_are_objdumps_and_shares_add_up() {
	need objdump
	record cc -O2 -g
	run_ok ktrace profile -i run.dat --annotate grind --format json
	assert_eq "$(jq -r '.instructions[].address[2:]' out)" \
		"$(objdump --disassemble=grind --no-show-raw-insn divides | sed -nE 's/^ +([0-9a-f]+):.*/\1/p')"
	assert_json out '([.instructions[].self] | add) == .function_self and ([.source[].self] | add) == .function_self'
	assert_json out '.function_self > 0.5 * .total and ([.instructions[].percent] | add | round) == 100'
	# shellcheck disable=SC2016
	assert_json out '([.instructions[].jumps_to | values] | unique) as $to |
		$to != [] and $to == ([.instructions[] | select(.is_target).offset] | unique)'
	assert_json out ".instructions[] | select(.instruction | test(\"^u?div\")) |
		.function == \"shrink\" and .line == $SLOW and .inlining == \"shrink inlined at divides.c:$BOTH\""

	run_ok ktrace profile --annotate main -- ./divides 20
	assert_has out '[0-9] m?s +0x[0-9a-f]+ [ >]+(callq|bl) .* <grind>$'
	run_ok ktrace profile -i run.dat --annotate shrink
	assert_has out "divides.c:$SLOW  return .*slow.*\[shrink inlined at divides.c:$BOTH in grind\]"
	assert_lacks out 'ret(q|$)'
	run ktrace profile -i run.dat --annotate grinde
	assert_status 2
	assert_has err "no stack has a function 'grinde'.*grind"
}

test_the_hottest_instruction_is_perf_annotates() {
	need perf objdump
	record cc -O2 -g
	perf record -q -N -e cpu-clock -F 1999 -o perf.data -- ./divides 40 >/dev/null
	perf annotate --stdio --no-source -i perf.data grind >theirs
	run_ok ktrace profile -i run.dat --annotate grind --format json
	assert_eq "$(jq -r '.instructions | max_by(.self).address[2:]' out)" \
		"$(sed -nE 's/^ +([0-9.]+) +: +([0-9a-f]+):.*/\1 \2/p' theirs | sort -rg | sed -n '1s/.* //p')"
}

test_the_code_of_another_build_is_never_shown() {
	record cc -O2 -g
	cc -O0 -g -o divides "$SOURCE"
	run_ok ktrace profile -i run.dat --annotate grind --format json
	assert_json out 'any(.notes[]; test("no instructions for grind.*divides has changed"))'
	assert_json out 'all(.instructions[]; .instruction == null) and ([.source[].self] | add) == .function_self'
	rm divides
	run_ok ktrace profile -i run.dat --annotate grind
	assert_has out 'no instructions for grind.*cannot open .*divides'
}

test_stripped_code_has_instructions_and_gets_lines_from_symbols() {
	need cc objcopy
	mkdir kept
	cc -O2 -g -o whole "$SOURCE"
	objcopy --only-keep-debug whole kept/divides.debug
	objcopy --strip-all whole divides
	run_ok ktrace profile -o run.dat --format json -- ./divides 20
	run_ok ktrace profile -i run.dat --annotate "$(jq -r '.functions[0].function' out)"
	assert_has out '^Function: +divides\+0x'
	assert_has out ' (divq|udiv) '
	run_ok ktrace profile -i run.dat --symbols kept --annotate grind
	assert_has out ' (divq|udiv) '
	assert_has out "divides.c:$SLOW  return"
	mv whole kept
	rm divides kept/divides.debug
	run_ok ktrace profile -i run.dat --symbols kept --annotate grind
	assert_has out ' (divq|udiv) '
}

test_browse_and_the_page_reach_the_code_from_a_frame() {
	need tmux chromium
	record cc -O2 -g
	trap term_stop EXIT
	term_start 'ktrace browse run.dat'
	screen_shows 'Event 1 of'
	keys 5 a
	screen_shows 'not a function'
	ktrace profile -i run.dat -o run.folded >/dev/null
	# shellcheck disable=SC2013 # a word for each frame
	for _ in $(sed -n 's/;grind;shrink .*/;grind/p' run.folded | sed -n '1s/;/ /gp'); do keys Down; done
	keys a
	screen_shows '^Function: +grind$'
	screen_shows "divides.c:$SLOW"
	keys a
	screen_shows '^.{1,3}main'

	run_ok ktrace profile -i run.dat -o page.html
	cat >>page.html <<-'END'
		<script>
		[...document.querySelectorAll("#frames g")].find((g) => g.textContent.startsWith("shrink"))
			.dispatchEvent(new MouseEvent("click", { bubbles: true }));
		</script>
	END
	chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking \
		--disable-component-update --user-data-dir="$PWD/browser" --dump-dom "file://$PWD/page.html" >page 2>log
	assert_has page '<h2>Code of shrink</h2>'
	assert_has page '<span[^>]*>[^<]* 0x[0-9a-f]+ +(divq|udiv) '
}

test_clang_takes_the_profile_and_learns_the_branch() {
	local flags=(-O2 -gline-tables-only -fdebug-info-for-profiling) offset=$((BOTH - $(sed -n '/long grind/=' "$SOURCE")))
	need llvm-profdata
	record clang "${flags[@]}"
	run_ok ktrace profile -i run.dat -o run.prof
	assert_has run.prof "^ $offset\.[0-9]+: shrink:[1-9]"
	assert_has run.prof '^  2: [1-9]'
	llvm-profdata merge --sample --text -o twice.prof run.prof run.prof
	assert_eq "$(sed -n 's/^grind:\([0-9]*\):.*/\1/p' twice.prof)" "$((2 * $(sed -n 's/^grind:\([0-9]*\):.*/\1/p' run.prof)))"
	clang "${flags[@]}" -fprofile-sample-use=run.prof -mllvm -sample-profile-use-profi -Werror \
		-Rpass=sample-profile -Rpass-analysis=sample-profile -S -emit-llvm -o used.ll "$SOURCE" 2>remarks
	assert_has remarks "divides.c:$SLOW:.*Applied [1-9][0-9]* samples"
	# Both ways of each branch in the loop: one is a hundred times as likely as the other.
	sed -nE 's/.*"branch_weights", i32 ([0-9]+), i32 ([0-9]+).*/\1 \2/p' used.ll >weights
	awk '$1 > 100 * $2 || $2 > 100 * $1 { n++ } END { exit n < 2 }' weights || fail "$(cat weights)"
}

test_rustc_takes_the_profile() {
	local flags=(--edition 2021 -O -Cdebuginfo=1 -Zdebug-info-for-profiling "$TOP/tests/workloads/shares_rust.rs")
	need rustc
	export RUSTC_BOOTSTRAP=1
	rustc "${flags[@]}" -o program
	run_ok ktrace profile -o run.prof -- ./program 200
	assert_has err 'samples may mislead a compiler'
	rustc "${flags[@]}" -Zprofile-sample-use=run.prof --emit=llvm-ir -o used.ll
	assert_has used.ll '"branch_weights",.* i32 [0-9]{4}'
}

test_a_profile_needs_llvms_line_tables() {
	record clang -O2
	run ktrace profile -i run.dat -o run.prof
	assert_status 1
	assert_has err 'divides has none; build it with clang -gline-tables-only'
	[[ ! -e run.prof ]] || fail 'an empty profile was written'
}

test_callgrind_has_lines_and_callers() {
	need callgrind_annotate
	record cc -O2 -g
	run_ok ktrace profile -i run.dat -o callgrind.out.7 -o run.callgrind --lines --format json
	cmp callgrind.out.7 run.callgrind
	callgrind_annotate --tree=caller --inclusive=yes --show-percs=no run.callgrind 2>complaints | tr -d , >theirs
	assert_eq "$(<complaints)" ''
	assert_has theirs "^$(jq .total out) +PROGRAM TOTALS"
	assert_has theirs "^ *$(jq '.functions[] | select(.function == "grind").total' out) +< .*:main "
	assert_has theirs "^ *$(jq ".lines[] | select(.line == $SLOW and .function == \"shrink\").self" out) .*/\* slow"
}

test_callgrind_has_the_exact_counts_of_calls() {
	need callgrind_annotate
	[[ -e $TRACEFS/uprobe_events ]] || skip 'this kernel has no uprobes'
	run_ok ktrace calls -l main -l fib -l has_cold_part -l rare -o run.callgrind -- exits
	callgrind_annotate --tree=calling --inclusive=yes --threshold=100 run.callgrind >theirs
	assert_has theirs '> .*:fib \(1x\)'
	assert_has theirs '> .*:fib \(176x\)'
	assert_has theirs '> .*:has_cold_part \(10x\)'
	assert_has theirs '> .*:rare \(4x\)'
	assert_lacks theirs '\((10[1-9]|1[1-9][0-9]|[2-9][0-9][0-9])\.[0-9]%\)'
}
