#!/usr/bin/env bats
# structures.dat is `ktrace syscalls -v -o structures.dat -- structures`, on Linux 6.12 for x86-64.
load ../support/bats

calls() {
	ktrace syscalls -i "$FIXTURES/structures.dat" "$@"
}

@test "a recording gives data, structures, signals and exits" {
	calls >out
	bash -ec '. "$1/assert.sh"; . "$1/structures.sh"; assert_structures out' - "$TOP/tests/support"
}

@test "-s shows no more than was recorded" {
	calls -e write -s 3 | grep -F '"012"..., 100)'
	calls -e write -s 90 | grep -F '"01234567890123456789012345678901"..., 100)'
	run -2 calls -s many
	[[ $output == *"a number of bytes"* ]]
}

@test "JSON keeps its fields, and adds what they point to" {
	calls --format json >out
	jq -se 'all(.event | startswith("syscall:"))' out
	jq -se 'map(select(.event == "syscall:fstat"))[0] |
		.fields.statbuf > 4096 and .decoded.statbuf.st_size == 100 and .decoded.statbuf.st_nlink == 1' out
	jq -se 'map(select(.event == "syscall:write").decoded.buf) |
		.[0].cut and .[1] == null and .[2] == {text: "0123456", hex: "30313233343536"}' out
	jq -se 'map(select(.event == "syscall:wait4").decoded.stat_addr) ==
		[{exited: 7}, {killed: "SIGTERM", core: false}]' out
	jq -se 'any(.returned.ufds == [{fd: .decoded.ufds[1].fd, revents: "POLLIN"}])' out
}

@test "chosen calls come without signals, unless those are asked for" {
	[[ $(calls -e wait4 | wc -l) == 2 ]]
	calls -e wait4 --signals --format json | jq -se 'map(.event | select(startswith("task:"))) ==
		["task:signal", "task:exited", "task:killed", "task:exited"]'
}

@test "a recording that lacks data or stacks says so" {
	run -0 --separate-stderr ktrace syscalls -i "$FIXTURES/syscalls.dat" -v --stack
	# shellcheck disable=SC2154
	[[ $stderr == *"made without them"* && $stderr == *"made without --stack"* ]]
	run -0 --separate-stderr calls -v
	[[ -z $stderr ]]
}

@test "a filter takes the name of an error for its number" {
	[[ $(ktrace report "$FIXTURES/structures.dat" -F 'sys_exit: ret == -EBADF' | grep -c 'NR 1 = -9') == 1 ]]
	[[ $(ktrace report "$FIXTURES/structures.dat" -F 'sys_exit: ret == -EBADF' | grep -c sys_exit) == 1 ]]
}
