# shellcheck shell=bash
# quick run: 6.12
# The planted causes that need a whole machine. tests/native has the rest, and tests/slow has all.
# shellcheck source=tests/support/why-span.sh
. "$TOP/tests/support/why-span.sh"

test_a_cpu_hog() {
	check_span_hog
}

test_a_cpu_quota() {
	check_span_quota
}
