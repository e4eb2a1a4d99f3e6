# shellcheck shell=bash
# Each source of names: see ktrace-symbols(7).
# shellcheck source=tests/support/stacks.sh
. "$TOP/tests/support/stacks.sh"

# build FLAG...: `full`, and `bare` without its symbols.
build() {
	need cc strip
	cc -D_GNU_SOURCE -pthread -O1 -g -fno-inline-functions -Wl,--build-id "$@" -o full \
		"$TOP/tests/workloads/shares.c"
	strip -o bare full
}

# The innermost of these is inlined, so only DWARF has it.
assert_inlined_names() {
	run_ok ktrace profile -o out.folded "$@"
	assert_has out.folded ';main;sixty;burn;churn'
}

by_bounds() {
	nm full | sed -n "s/^0*\([0-9a-f]*\) [tT] $1\$/bare\\\\+0x\1/p"
}

test_a_stripped_program_keeps_its_functions_apart_and_is_named_later() {
	build
	run_ok ktrace profile -o bare.folded -o bare.dat -- ./bare plain 300
	assert_has bare.folded ";$(by_bounds main);$(by_bounds sixty);$(by_bounds burn)[ ;]"
	assert_has bare.folded ";$(by_bounds main);$(by_bounds thirty);$(by_bounds burn)[ ;]"
	mkdir -p debug/deep other
	objcopy --only-keep-debug full debug/deep/any-name
	cp "$WORKLOADS/shares" other/bare
	id=$(readelf -n full | sed -n 's/.*Build ID: //p')
	rm bare
	run_ok ktrace profile -i bare.dat --symbols other -o again.folded
	assert_has out "has no name; give --symbols a folder .* $id"
	cmp bare.folded again.folded
	assert_inlined_names -i bare.dat --symbols other --symbols debug
	assert_lacks out 'has no name'
	assert_eq "$(folded_sum out.folded ';sixty;')" "$(folded_sum bare.folded ";$(by_bounds sixty);")" sixty
	run_ok ktrace report bare.dat --symbols debug
	assert_has out 'burn\+0x.* at shares.c:[0-9]+'
	run ktrace profile -i bare.dat --symbols missing
	assert_status 2
	run ktrace profile --symbols debug -- true
	assert_status 2
}

# opcodes: the first words of the instructions in the JSON of --annotate.
opcodes() {
	jq -r '.. | .instruction? // empty | strings' out | awk '{ print $1 }' | xargs
}

test_a_function_without_a_name_can_be_annotated() {
	build
	run_ok ktrace profile -o bare.dat -- ./bare plain 100
	burn=$(by_bounds burn)
	run_ok ktrace profile -i bare.dat --annotate "${burn/\\/}" --format json
	unnamed=$(opcodes)
	[[ $unnamed == *ret* ]] || fail "no whole function in: $unnamed"
	objcopy --only-keep-debug full debug
	for file in debug full; do
		run_ok ktrace profile -i bare.dat --symbols $file --annotate burn --format json
		assert_eq "$(opcodes)" "$unnamed" "the code, by $file"
	done
}

test_minidebuginfo_serves_profiles_probes_and_lists() {
	need xz objcopy
	build
	objcopy --only-keep-debug full mini
	objcopy --strip-debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz bare with
	run_ok ktrace profile -o out.folded -- ./with plain 100
	assert_has out.folded ';main;sixty;burn'
	run_ok ktrace list ./with thirty
	assert_has out '^thirty'
	run_ok ktrace -e uprobe:./with:leaf -- ./with calls 1
	assert_count out 'leaf' 40
	head -c 200 mini.xz >cut.xz
	objcopy --add-section .gnu_debugdata=cut.xz bare damaged
	run_ok ktrace profile -- ./damaged plain 100
	assert_has out 'damaged\+0x'
}

test_compressed_and_split_dwarf() {
	need objcopy
	build
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method full $method || skip "objcopy lacks $method"
		assert_inlined_names -- ./$method plain 60
	done
	build -gsplit-dwarf
	assert_inlined_names --lines -- ./full plain 60
	assert_has out 'shares.c:[0-9]+'
}

test_a_stripped_go_program_serves_probes_and_lists() {
	need probed-go strip
	strip -o bare "$WORKLOADS/probed-go"
	run_ok ktrace list ./bare main.add
	assert_has out '^main\.add'
	run_ok ktrace stat -e uprobe:./bare:main.add --format json -- ./bare
	assert_json out '.events[0].count == 1'
}

assert_each_has_its_name() {
	for name in first second third; do
		assert_between $((100 * $(folded_sum "$1" ";main;$name;in_$name;") /
			$(folded_sum "$1" ";in_$name;"))) 90 100 "the share of $name"
	done
}

test_code_that_is_replaced_is_named_as_of_the_sample() {
	run_ok ktrace profile --jit -o live.folded -o run.dat -- mover 150
	[[ ! -e $(head -n1 out) ]] || fail 'the map was left behind'
	assert_each_has_its_name live.folded
	run_ok ktrace profile -i run.dat -o again.folded
	assert_each_has_its_name again.folded
}

test_a_map_is_read_inside_a_container() {
	need unshare
	# shellcheck disable=SC2016
	run_ok ktrace profile -o out.folded -- unshare --mount --pid --fork sh -c \
		'mount -t tmpfs none /tmp && exec "$0" 100' "$WORKLOADS/mover"
	assert_has out '^/tmp/perf-1.map$'
	assert_each_has_its_name out.folded
}

test_jit_adds_to_the_users_own_options() {
	NODE_OPTIONS=--mine PYTHONPERFSUPPORT=0 run_ok ktrace profile --jit -- env
	assert_has out '^NODE_OPTIONS=--perf-basic-prof .* --mine$'
	assert_count out '^PYTHONPERFSUPPORT=' 1
	assert_has out '^PYTHONPERFSUPPORT=0$'
	run_ok ktrace profile --jit --user nobody -- env
	assert_has out '^PYTHONPERFSUPPORT=1$'
	assert_has out '^USER=nobody$'
}

test_the_advice_names_debians_package() {
	need xz dpkg
	if dpkg -s liblzma5-dbgsym >/dev/null 2>&1; then skip 'its symbols are installed'; fi
	head -c 400k "$(command -v bash)" >input
	run_ok ktrace profile -- xz input
	assert_has out 'liblzma\.so[.0-9]*\+0x[0-9a-f]+$'
	assert_has out 'liblzma.* has no name; install liblzma5-dbgsym, or set DEBUGINFOD_URLS'
}

# A server that takes requests and answers none. Prints its port.
listen_in_silence() {
	exec python3 -c 'import socket, time
s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1], flush=True)
time.sleep(60)'
}

test_a_silent_debuginfod_is_given_up_once() {
	need python3 script
	listen_in_silence >port &
	silent=$!
	eventually test -s port
	strip -o bare "$WORKLOADS/shares"
	DEBUGINFOD_URLS=http://127.0.0.1:$(<port) DEBUGINFOD_TIMEOUT=2 DEBUGINFOD_CACHE_PATH=$PWD/cache \
		DEBUGINFOD_RETRY_LIMIT=0 no_proxy=127.0.0.1 run_ok script -qec 'ktrace profile -- ./bare plain 100' /dev/null
	kill $silent
	assert_has out 'asking debuginfod for symbols of '
	assert_count out 'gave up on debuginfod' 1
	assert_eq "$(find cache -name debuginfo)" '' 'files noted as missing'
	assert_has out 'bare\+0x'
}

test_debuginfod_is_not_loaded_unless_it_is_set() {
	LD_DEBUG=files run_ok ktrace list libz.so.1 inflate
	assert_has err 'file=libdw'
	assert_lacks err 'file=libdebuginfod'
}
