#!/usr/bin/env bats

load ../support/bats

# iotime.dat is `record --script iotime -- chores files handles`, from before there was a table.
@test "iotime replays a recording that has no table of descriptors" {
	ktrace run iotime -i "$FIXTURES/iotime.dat" --strict >out 2>err
	[[ ! -s err ]]
	grep -E '^ +40960 +40960 +[0-9]+ +2  data$' out
	grep -E '^ +21 +321 +[0-9]+ +1  sub/shared$' out
	grep -E '^ +0 +21 +[0-9]+ +1  copy$' out
}

@test "a path is unknown where the recording lacks the working directory" {
	ktrace run -i "$FIXTURES/iotime.dat" \
		-e 'probe syscall.openat.return { println(fd_filename(retval), "=", fd_path(retval)) }' >out
	grep -x '/etc/ld.so.cache=/etc/ld.so.cache' out
	grep -x 'sub/shared=' out
}

@test "names from a recording that may lack calls come with a doubt" {
	run -1 --separate-stderr ktrace syscalls -y --strict -i "$FIXTURES/syscalls.dat"
	# shellcheck disable=SC2154
	[[ $stderr == *'not made to follow descriptors'* ]]
}

@test "a glob keeps calls by name and by descriptor, and JSON names each descriptor" {
	ktrace syscalls -y --path shared --format json -i "$FIXTURES/iotime.dat" >out
	[[ $(jq -r '.event[8:]' out | xargs) == 'openat write dup2 write write copy_file_range' ]]
	ktrace syscalls -yy --path '/etc/ld.so.*' --format json -i "$FIXTURES/iotime.dat" >out
	[[ $(jq -c .fds out | xargs) == '{dfd:null,result:/etc/ld.so.cache}' ]]
}
