# shellcheck shell=bash
# shellcheck source=tests/support/whatif.sh
. "$TOP/tests/support/whatif.sh"

test_processes_joined_by_a_pipe_live_and_recorded() {
	check_whatif_pipes
}

test_progress_and_latency() {
	check_whatif_marks
}
