# shellcheck shell=bash
# Loaded by every file in tests/cmd. A file with a setup() of its own calls enter_scratch.
bats_require_minimum_version 1.5.0

export TOP=${BATS_TEST_DIRNAME%/tests/*}
export FIXTURES=$TOP/tests/fixtures WORKLOADS=$TOP/build/workloads
export PATH=$TOP/build:$WORKLOADS:$PATH

enter_scratch() {
	cd "$BATS_TEST_TMPDIR" || return
}

setup() {
	enter_scratch
}
