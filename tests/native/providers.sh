# shellcheck shell=bash
# Scripts on this machine's kernel, which may lack kprobes.
# shellcheck source=tests/support/providers.sh
. "$TOP/tests/support/providers.sh"

test_iotime_counts_each_file() { check_iotime; }

test_system_calls_have_their_variables() { check_syscall_variables; }

test_task_pointers_are_read_from_the_record() { check_task_fields; }

test_iotime_replays() { check_replay_of_iotime; }
