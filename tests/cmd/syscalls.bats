#!/usr/bin/env bats
# syscalls.dat is `ktrace syscalls -o syscalls.dat -- syscall_mix`, on Linux 6.12 for x86-64.
load ../support/bats

calls() {
	ktrace syscalls -i "$FIXTURES/syscalls.dat" "$@"
}

@test "a recording gives paths, flags, errors and argv" {
	calls >out
	grep -F 'openat(AT_FDCWD, "cold-file", O_WRONLY|O_CREAT|O_TRUNC, 0640) = 3 <' out
	grep -F '"odd \"name\"\x1b[31m\n", O_RDONLY|O_DIRECTORY) = -1 ENOENT (No such file or directory)' out
	grep -F 'execve("/bin/true", ["cold-true", "two words"], ' out
	[[ $(grep -c ' getppid() = ' out) == 25 ]]
}

@test "-e, --failed and --slower select" {
	calls -e 'unlink*,kill' --format json | jq -se 'map(.event[8:]) == ["unlinkat", "unlinkat", "unlinkat", "kill"]'
	calls --failed --format json | jq -se 'length > 3 and all(.result < 0 and .errno != null)'
	calls --slower 60ms --format json |
		jq -se 'all(.duration_ns >= 60e6) and any(.event == "syscall:clock_nanosleep")'
}

@test "a summary counts what the lines show" {
	calls --summary --format json |
		jq -e --argjson n "$(calls | grep -c '>$')" '.calls == $n and .exact and
			(.syscalls[] | select(.name == "getppid").calls) == 25'
	calls --summary -e execve --format csv | grep '^execve,3,0,'
}

@test "mistakes are explained" {
	run -2 calls -e opnat
	[[ $output == *"did you mean 'openat'"* ]]
	run -2 calls --format csv
	run -2 calls -- true
	run -1 ktrace syscalls -i "$FIXTURES/graph.dat"
	[[ $output == *"no system calls"* ]]
	run -0 calls -e open
	[[ $output == *"call openat in place of open"* ]]
}
