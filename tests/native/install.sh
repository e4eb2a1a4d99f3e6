# shellcheck shell=bash
# Installing and packaging. Nothing is put outside the scratch folder and build/.

submake() {
	env -u MAKEFLAGS -u MAKELEVEL -u T make -j"$(nproc)" --no-print-directory "$@" >made 2>&1 ||
		{ cat made; fail "failed: make $*"; }
}

# check_iotime PROGRAM
check_iotime() {
	printf 'foo\nbar\n' >f
	run_ok "$1" run iotime.kt -c 'grep foo f'
	assert_has out '^foo$'
	assert_has out '(^| )8 .*[ /]f$|(^|[ /])f .* 8( |$)'
}

test_library_examples_and_uninstall() {
	local name flags
	submake -C "$TOP" install PREFIX="$PWD/usr" DESTDIR=/
	export PKG_CONFIG_PATH=$PWD/usr/lib/pkgconfig LD_LIBRARY_PATH=$PWD/usr/lib
	assert_eq "ktrace $(pkg-config --modversion ktrace)" "$(usr/bin/ktrace --version)"

	grep -oE '\bkt_[a-z_]+\(' usr/include/ktrace.h | tr -d '(' | grep -v _fn | sort -u >declared
	nm -D --defined-only usr/lib/libktrace.so | awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort | diff declared -
	nm -g --defined-only usr/lib/libktrace.a | awk 'NF == 3 { print $3 }' | sort | diff declared -
	while read -r name; do assert_has usr/share/man/man3/libktrace.3 "$name\b"; done <declared
	g++ -fsyntax-only -Wall -Werror -x c++ usr/include/ktrace.h

	read -ra flags < <(pkg-config --cflags --libs ktrace | xargs)
	for name in read capture script latency; do
		"$TOP/tests/support/example" $name usr/share/man/man3/libktrace.3 >$name.c
		cc -std=c99 -Wall -Wextra -Werror -o $name $name.c "${flags[@]}"
	done
	read -ra flags < <(pkg-config --static --cflags --libs ktrace | xargs)
	cc -o read-static read.c "${flags[@]/#-lktrace/-l:libktrace.a}"

	assert_eq "$(./capture probed)" '9000 bytes, 0 events lost'
	# shellcheck disable=SC2016
	assert_eq "$(./script 'global n; probe syscall.write { n += $count } probe end { println(n) }' probed)" 10000
	run ./script 'probe begin { nothing() }'
	assert_has err 'nothing'
	ktrace record -e syscalls:sys_enter_write -- probed 2>/dev/null
	run_ok ./read trace.dat sys_enter_write 'count >= 3000'
	assert_json_lines out 'map(.fields.count) == [3000, 4000]'
	LD_LIBRARY_PATH='' ./read-static trace.dat sys_enter_write 'count >= 3000' | cmp out -

	submake -C "$TOP" uninstall PREFIX="$PWD/usr" DESTDIR=/
	assert_eq "$(find usr ! -type d)" '' 'what uninstall left'
}

test_package() {
	need dpkg-deb dpkg-shlibdeps
	submake -C "$TOP" deb
	dpkg-deb -R "$(tail -n 1 made)" root
	assert_has root/DEBIAN/control '^Depends: .*libdw1'
	(cd root && md5sum --quiet -c DEBIAN/md5sums)
	ls root/usr/share/{man/man3/libktrace.3.gz,bash-completion/completions/ktrace,zsh/vendor-completions/_ktrace} >/dev/null
	check_iotime root/usr/bin/ktrace
}

test_from_a_clone_that_is_then_gone() {
	git -C "$TOP" rev-parse HEAD >/dev/null 2>&1 || skip 'this tree is not a git checkout'
	git clone -q "file://$TOP" clone
	# Objects of the very same sources need not be compiled again.
	if git -C "$TOP" diff --quiet HEAD -- cmd lib Makefile; then
		mkdir clone/build
		cp -r "$TOP"/build/{cmd,lib} clone/build
	fi
	submake -C clone install dist DESTDIR="$PWD/staged area" CFLAGS=-O0 HARDENING=
	tar -tzf clone/build/ktrace-*.tar.gz | cut -d/ -f2- | sort | diff - <(git -C clone ls-files | sort)
	rm -rf clone
	check_iotime 'staged area/usr/local/bin/ktrace'
}

test_hardening() {
	readelf -W -hld --dyn-syms "$TOP/build/ktrace" >out
	assert_has out 'Type: +DYN'
	assert_has out 'BIND_NOW'
	assert_has out 'GNU_RELRO'
	assert_has out 'GNU_STACK.* RW '
	assert_has out '__stack_chk_fail'
	assert_has out 'printf_chk'
}
