# shellcheck shell=bash
# Lua built three ways: plain, with our profile, and with that of an instrumented build.
# shellcheck source=tests/support/debian.sh
. "$TOP/tests/support/debian.sh"

fetch_lua() {
	use_suite "$2" bookworm "$(dpkg --print-architecture)"
	sed -i 's/^deb /deb-src /' "$2/sources.list"
	apt-get "${apt[@]}" update -qq --error-on=any
	(cd "$2" && apt-get "${apt[@]}" source -qq --download-only lua5.4)
	tar -xf "$2"/lua5.4_*.orig.tar.gz -C "$1" --strip-components=1
	rm "$1/src/luac.c"
}

# build_lua NAME [FLAG...]: with one seed for its hashes, or the count would vary by 1% from run to run.
build_lua() {
	clang -O2 -gline-tables-only -gdwarf-4 -fdebug-info-for-profiling -DLUA_USE_POSIX -w \
		'-Dluai_makeseed(L)=0' "${@:2}" -o "$1" "$lua"/src/*.c -lm
}

# Prints how many million instructions that build runs, if its answer is right.
instructions() {
	valgrind -q --tool=callgrind --callgrind-out-file=counted "./$1" "$script" 5 >answer
	./plain "$script" 5 | cmp - answer >&2 && calc "$(sed -n 's/^summary: //p' counted) / 1e6"
}

bench_native() {
	local lua script=$TOP/tests/bench/pgo.lua plain ours theirs
	need clang llvm-profdata valgrind
	set -e
	lua=$(cached lua 5.4 fetch_lua)
	build_lua plain
	ktrace profile -o lua.prof -- ./plain "$script" 1000 >/dev/null
	build_lua sampled -fprofile-sample-use=lua.prof -mllvm -sample-profile-use-profi
	build_lua counting -fprofile-generate
	LLVM_PROFILE_FILE=lua.profraw ./counting "$script" 20 >/dev/null
	llvm-profdata merge -o lua.profdata lua.profraw
	build_lua instrumented -fprofile-use=lua.profdata

	plain=$(instructions plain)
	ours=$(instructions sampled)
	theirs=$(instructions instrumented)
	figure "instructions that Lua runs" "$ours" "no profile" "$plain" million '< 1'
	figure "instructions saved" "$(calc "$plain - $ours")" \
		instrumentation "$(calc "$plain - $theirs")" million '>= 0.75'
}
