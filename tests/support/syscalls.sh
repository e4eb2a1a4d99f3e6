# shellcheck shell=bash
# What `ktrace syscalls` must show of syscall_mix on any kernel.

# assert_mix_lines FILE
assert_mix_lines() {
	local line
	while IFS= read -r line; do
		grep -qaF -- "$line" "$1" || fail "no line of $1 has: $line"
	done <<-'END'
		openat(AT_FDCWD, "cold-file", O_WRONLY|O_CREAT|O_TRUNC, 0640) =
		memfd_create("untouched", 0) =
		mkdirat(AT_FDCWD, "cold-dir", 0750) = 0 <
		AT_FDCWD, "cold-file", AT_FDCWD, "cold-dir/moved"
		symlinkat("cold-target", AT_FDCWD, "cold-link") = 0 <
		newfstatat(AT_FDCWD, "cold-link", 0x
		unlinkat(AT_FDCWD, "cold-link", 0) = 0 <
		unlinkat(AT_FDCWD, "cold-dir", AT_REMOVEDIR) = 0 <
		", O_RDONLY|O_DIRECTORY) = -1 ENOENT (No such file or directory) <
		openat(AT_FDCWD, 0x8, O_RDONLY) = -1 EFAULT (Bad address) <
		, SIGUSR1) = 0 <
		rt_sigreturn() = 0 <
		exit_group(0) = ?
	END
	assert_has "$1" 'newfstatat\([0-9]+, "", 0x[0-9a-f]+, AT_EMPTY_PATH\) = 0'
	assert_count "$1" ' getppid\(\) = [0-9]+ <' 25
	assert_count "$1" 'execve\("/bin/true", .* = 0 <' 2
	assert_lacks "$1" $'\033|\\(\\.\\.\\.\\)'
}

# assert_counts_equal_straces SUMMARY_JSON COMMAND...
# Whether a join has to wait varies from run to run, so futex is left out. So is munmap on
# arm64, where the loader trims each library's mapping by what its random address leaves over.
assert_counts_equal_straces() {
	local summary=$1 varies=futex
	[[ $HOSTTYPE != aarch64 ]] || varies+='|munmap'
	shift
	strace -f -c -U name,calls,errors -o strace.out "$@"
	diff <(jq -r '.syscalls[] | "\(.name) \(.calls) \(.errors)"' "$summary" | grep -vE "^($varies) " | sort) \
		<(awk 'NR > 2 && !/^-|^total/ { print $1, $2, $3 + 0 }' strace.out | grep -vE "^($varies) " | sort) ||
		fail "the summary differs from strace's"
}
