# shellcheck shell=bash disable=SC2016,SC2154
# Checks of the table of descriptors, shared by the guest's tests and this machine's.

FD_SCRIPT='probe syscall.lseek {
	if ($offset == 424242) { what = fd_path($fd); printf("%d %d %s\n", tid(), $fd, what == "" ? "-" : what) }
}'

# assert_table_is_true OUTPUT TRUTH: the lines of the script are those of the workload `descriptors`.
# With $PLAIN, for a kernel without kprobes, a pipe or a socket may be unknown, but never another.
assert_table_is_true() {
	local simplify='s/(UNIX[-A-Z]*:\[[0-9]+)->[0-9]+/\1/'
	[[ ! ${PLAIN-} ]] || simplify='s/ (pipe|UNIX[-A-Z]*|TCP|UDP|TCPv6|UDPv6):.*/ \1/'
	sed -E "$simplify" "$1" >got
	sed -E "$simplify" "$2" >want
	(($(wc -l <want) > 100)) || fail "the workload printed only $(wc -l <want) lines"
	paste want got | awk -F '\t' -v plain="${PLAIN-}" \
		'$1 != $2 && !(plain && $1 ~ / (pipe|UNIX.*)$/ && $2 ~ / -$/) { print NR ": " $0 }' >wrong
	[[ ! -s wrong ]] || { rm out; fail "/proc and the table differ: $(head -n 8 wrong)"; }
}

# check_random_descriptors SEED STEPS
check_random_descriptors() {
	echo "$FD_SCRIPT" >show.kt
	ktrace record --script show.kt -b 16M -o fds.dat -- descriptors "$1" "$2" >truth 2>err
	rm -r tree
	run_ok ktrace run show.kt -i fds.dat
	assert_table_is_true out truth
}

check_attached_descriptors() {
	descriptors 7 50 wait >all &
	local pid=$!
	eventually test -e ready
	# /proc is read just after tracing starts, and what is closed in between stays unknown.
	start_ktrace run -b 16M -x $pid -e "$FD_SCRIPT"'
		global ticks probe timer.ms(100) { if (ticks++ == 1) system("touch go") }'
	wait $pid "$ktrace_pid"
	sed '1,/^attached$/d' all >truth
	assert_table_is_true out truth
}

check_iotime_at_attach() {
	mkfifo go
	bash -c 'exec 5>kept; : >ready; read -r <go; printf 12345 >&5; printf 123 >fresh' &
	local pid=$!
	eventually test -e ready
	start_ktrace run iotime -x $pid
	echo >go
	wait $pid "$ktrace_pid"
	assert_has out "^ +0 +5 +[0-9]+ +0  $PWD/kept\$"
	assert_has out '^ +0 +3 +[0-9]+ +1  fresh$'
}

check_paths_and_globs() {
	mkdir real
	ln -s real link
	run_ok ktrace syscalls -yy --path '*/real/*' -o calls.dat -- \
		sh -c 'cd link; exec 3>"a<b" 4>../other; echo 1 >&3; mv "a<b" c; echo 12 >&3; rm c; echo 123 >&3'
	assert_has out "openat\(AT_FDCWD<$PWD/real>, \"a<b\", .*\) = 3<$PWD/real/a\\\\74b> "
	assert_has out "write\(1<$PWD/real/a\\\\74b>, .*, 2\)"
	assert_has out "write\(1<$PWD/real/c>, .*, 3\)"
	assert_has out "write\(1<$PWD/real/c>\(deleted\), .*, 4\)"
	assert_has out 'unlinkat\(AT_FDCWD<[^>]*>, "c"'
	assert_lacks out 'other|libc|execve'
	rm link
	ktrace syscalls -y --path '*/real/*' -i calls.dat | cmp - out
}

# The writer goes on with one number for two files, while its events overflow the buffer.
check_no_stale_name_after_a_loss() {
	run_ok ktrace run -b 8K -e 'global n
		probe syscall.write { if (count < 3) n[count, fd_path(fd)]++ }
		probe end { foreach ([count, path] in n) printf("%d %s\n", count, path) }' \
		-- descriptors flood
	assert_has err 'lost'
	assert_lacks out '^1 .*/two$|^2 .*/one$'
	assert_has out '^0 .*/kept$'
}
