#!/usr/bin/env bats
load ../support/bats

# refuses TEXT ARG...
refuses() {
	run ktrace why "${@:2}"
	[[ $status == 2 && $output == *"$1"* ]]
}

@test "why --failed refuses mistakes before it traces or runs anything" {
	refuses 'give a command after --' --failed
	refuses 'give a command after --' --failed -a -- touch ran
	refuses "did you mean 'mount'" --failed -e mounr -- touch ran
	refuses 'for --failed; add that' -e mount -- touch ran
	refuses 'drop -o' --failed -o answer -- touch ran
	[[ ! -e ran ]]
}
