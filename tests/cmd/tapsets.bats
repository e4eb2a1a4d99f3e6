#!/usr/bin/env bats
load ../support/bats

@test "every function in SystemTap's manual is served, or refused with a reason" {
	[[ -f /usr/share/man/man3/function::pid.3stap.gz ]] || skip "systemtap-doc's pages are not installed"
	"$TOP/tests/examples/coverage" functions
}
