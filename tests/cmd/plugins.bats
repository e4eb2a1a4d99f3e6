#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# libtraceevent as the general printer.

load ../support/bats

need_trace_cmd() {
	command -v trace-cmd >/dev/null || skip "trace-cmd is not installed"
}

teardown() {
	[[ ! ${public:-} ]] || rm -r "$public"
}

@test "--plugins gives trace-cmd's default lines, byte for byte" {
	need_trace_cmd
	for file in graph trace-cmd-v7 ktrace-v7 whatif; do
		for flags in "" -t -l; do
			diff <(trace-cmd report $flags "$FIXTURES/$file.dat" | grep -v '^cpus=') \
				<(ktrace report --plugins $flags "$FIXTURES/$file.dat" 2>&1)
		done
	done
}

@test "--plugins escapes traced text, and yields to -N and -R" {
	ktrace report --plugins "$FIXTURES/syscalls.dat" | grep -F 'text="odd "name"\x1b[31m\n"'
	for flag in -N -R; do
		cmp <(ktrace report --plugins $flag "$FIXTURES/ktrace-v7.dat") <(ktrace report $flag "$FIXTURES/ktrace-v7.dat")
	done
}

@test "a format that crashes the library is printed without it, and nothing is said" {
	ktrace report "$FIXTURES/ktrace-v7.dat" --uncompressed -o plain.dat
	LC_ALL=C sed 's|((unsigned long)(REC->whence))|(REC->offset / REC->whence   )|' plain.dat >zero.dat
	run -1 cmp -s plain.dat zero.dat
	run -0 --separate-stderr ktrace report --plugins zero.dat
	[[ ! $stderr && $output == *" ==> counted:"* ]]
	[[ ${#lines[@]} == $(ktrace report plain.dat | wc -l) ]]
}

@test "plugins come only from the system's folder" {
	need_trace_cmd
	# Within reach of any user, since the library does not run as root.
	public=$(mktemp -d -p /tmp)
	mkdir -p "$public/.local/lib/traceevent/plugins"
	cc -shared -fPIC -x c -o "$public/stop.so" - <<<'#include <unistd.h>
		int tep_plugin_loader(void *tep) { _exit(7); }'
	cp "$public/stop.so" "$public/.local/lib/traceevent/plugins"
	chmod -R a+rX "$public"
	for variable in HOME TRACEEVENT_PLUGIN_DIR; do
		run -7 env "$variable=$public" trace-cmd report "$FIXTURES/ktrace-v7.dat"
		run -0 env "$variable=$public" ktrace report --plugins "$FIXTURES/ktrace-v7.dat"
		[[ $output == *"swapper/0:0 [120] R ==> counted:183 [120]"* ]]
	done
}

@test "no plugin is loaded for events that ktrace can print" {
	command -v strace >/dev/null || skip "strace is not installed"
	strace -f -o calls -e trace=openat,prctl ktrace report "$FIXTURES/ktrace-v7.dat" >/dev/null
	run -1 grep -E "traceevent/plugins|ktrace-print" calls
	strace -f -o calls -e trace=prctl ktrace report --plugins "$FIXTURES/ktrace-v7.dat" >/dev/null
	grep ktrace-print calls
}
