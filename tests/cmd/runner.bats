#!/usr/bin/env bats
# When the test runner boots a guest again.

load ../support/bats

panic='[    9.2] Kernel panic - not syncing: Fatal exception'
int3='[    9.1] Oops: int3: 0000 [#1] PREEMPT SMP NOPTI'
patched='[    9.1] Code: 41 89 ce 0f <1f> 44 00 00'

death() {
	printf '%s\r\n' "$@" >console
	"$TOP/tests/support/guest-death" console
}

@test "only a breakpoint that is no longer in memory is the emulator's fault" {
	[[ $(death "$int3" "$patched" "$panic") == 124 ]]
	[[ $(death "${int3/Oops: /}" "$patched" "$panic") == 124 ]]
	[[ $(death "$int3" "${patched/0f/cc}" "$panic") == 123 ]]
	[[ $(death '[    9.0] Oops: 0002 [#1] SMP' '[    9.0]  ? asm_exc_int3+0x39/0x40' "$panic") == 123 ]]
	[[ $(death '[    9.0] watchdog: BUG: soft lockup - CPU#1' "$int3" "$patched" "$panic") == 123 ]]
	[[ $(death "$panic") == 123 ]]
	[[ $(death '[    1.0] nothing more') == 125 ]]
}

# A tree whose guest ends its first boot with status $1, and passes a test in any other.
tree_whose_guest_dies() {
	mkdir -p tests/{kernel,bench} build
	cp "$TOP/tests/run" tests
	cp "$TOP/tests/bench/run" tests/bench
	touch tests/kernel/one.sh
	echo 'bench_guest() { :; }' >tests/bench/one.sh
	rm -f booted
	printf '%s\n' '#!/bin/sh' "[ -e booted ] || { touch booted; exit $1; }" 'echo ok - it' >tests/guest
	chmod +x tests/guest
}

@test "the runners boot again after the emulator's fault, and fail after any other death" {
	local runner
	export KERNELS=6.12
	for runner in 'tests/run kernel' tests/bench/run; do
		tree_whose_guest_dies 124
		run -0 sh -c "$runner"
		[[ $output == *'stale translation'*'ok - '* ]]
		for death in 123 125; do
			tree_whose_guest_dies $death
			run -1 sh -c "$runner"
			[[ $output != *'stale translation'* ]]
		done
	done
}
