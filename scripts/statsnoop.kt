# statsnoop: Which paths are being looked at, and which are not there?
#
# Prints a line for each stat() or access(), in any of their forms, as it returns. Paths are as the
# program gave them. Calls on a descriptor alone are left out.
#
# area: files
# param: --show all|failed=all  which calls to print
# param: --path GLOB=*  print only the paths that match
# needs: system call events, with kprobes or with their own strings
# example: ktrace run statsnoop --show failed -c 'python3 app.py'

function show(call, result, path)
{
	if (path != "" && (result < 0 || @show == "all") && glob_match(path, @path))
		printf("%7d %-16s %-10s %-8s %s\n", pid(), execname(), call,
		       result < 0 ? errno_str(result) : "ok", path)
}

probe begin { printf("%7s %-16s %-10s %-8s %s\n", "PID", "COMM", "CALL", "RESULT", "PATH") }

probe syscall.{stat,lstat,access,statfs}.return ? { show(name, retval, user_string($arg1)) }

probe syscall.{newfstatat,statx,faccessat,faccessat2}.return ? {
	if ($arg2)
		show(name, retval, user_string($arg2))
}
