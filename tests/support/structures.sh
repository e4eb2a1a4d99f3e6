# shellcheck shell=bash
# What `ktrace syscalls -v` must show of the workload `structures`.

# assert_lines FILE: for each line of standard input, some line of FILE has that text.
assert_lines() {
	local line
	while IFS= read -r line; do
		grep -qaF -- "$line" "$1" || fail "no line of $1 has: $line"
	done
}

# assert_structures FILE
assert_structures() {
	assert_lines "$1" <<-'END'
		"known", {flags=O_RDWR|O_CREAT|O_CLOEXEC, mode=0600, resolve=RESOLVE_NO_SYMLINKS}, 24) =
		, "01234567890123456789012345678901"..., 100) = 100 <
		, "56789", 100, 95) = 5 <
		, {st_mode=S_IFREG|0600, st_size=100, ...}) = 0 <
		stx_attributes=0, stx_mode=S_IFREG|0600, stx_size=100, ...}) = 0 <
		F_SETLK, {l_type=F_WRLCK, l_whence=SEEK_SET, l_start=3, l_len=4}) = 0 <
		, "0123456", 7) = 7 <
		[{iov_base="one", iov_len=3}, {iov_base="", iov_len=0}, {iov_base="two\n", iov_len=4}, {iov_base="\0331\377", iov_len=3}], 4) = 10 <
		[{iov_base="onet", iov_len=4}, {iov_base="wo\n\0331\377", iov_len=64}], 2) = 10 <
		, FIONREAD, [10]) = 0 <
		, events=POLLIN}], 2, {tv_sec=5, tv_nsec=0}, NULL, 8) = 1 ([{fd=
		{msg_name={sa_family=AF_UNIX, sun_path="known.sock"}, msg_namelen=110, msg_iov=[{iov_base="hello", iov_len=5}], msg_iovlen=1,
		{msg_name=NULL, msg_namelen=0, msg_iov=[{iov_base="hello", iov_len=16}], msg_iovlen=1,
		sa_mask=[INT TERM], sa_flags=
		RLIMIT_CORE, {rlim_cur=0, rlim_max=4*1024}, NULL) =
		clock_nanosleep(CLOCK_REALTIME, 0, {tv_sec=0, tv_nsec=1234}, 0x
		wait4(-1, [{WIFEXITED(s) && WEXITSTATUS(s) == 7}], 0, NULL) =
		wait4(-1, [{WIFSIGNALED(s) && WTERMSIG(s) == SIGTERM}], 0, NULL) =
		--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_TKILL, ...} ---
		+++ exited with 7 +++
		+++ killed by SIGTERM +++
	END
	assert_has "$1" 'pipe2\(\[[0-9]+, [0-9]+\], O_CLOEXEC\) = 0'
	assert_has "$1" 'socketpair\(AF_UNIX, SOCK_STREAM, 0, \[[0-9]+, [0-9]+\]\) = 0'
	assert_has "$1" 'pselect6\([0-9]+, \[([0-9]+) [0-9]+\], NULL, .* = 1 \(in \[\1\]\)'
	# The one's page was not mapped in, and the other's set was overwritten.
	assert_has "$1" 'write\([0-9]+, 0x[0-9a-f]+, 6\) = -1 EBADF'
	assert_has "$1" 'rt_sigprocmask\(SIG_BLOCK, 0x[0-9a-f]+, \[[A-Z ]*\], 8\)'
}
