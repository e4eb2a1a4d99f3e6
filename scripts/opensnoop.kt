# opensnoop: Which files are being opened, and which opens fail?
#
# Prints a line for each call as it returns, with the descriptor or the error. Paths are as the
# program gave them. Opens through io_uring are not seen.
#
# area: files
# param: --show all|failed=all  which calls to print
# param: --path GLOB=*  print only the paths that match
# needs: system call events, with kprobes or with their own strings
# example: ktrace run opensnoop --show failed -c 'python3 app.py'
# example: ktrace run opensnoop --path '/etc/*'

function show(result, path)
{
	if ((result < 0 || @show == "all") && glob_match(path, @path))
		printf("%7d %-16s %-8s %s\n", pid(), execname(),
		       result < 0 ? errno_str(result) : sprint(result), path)
}

probe begin { printf("%7s %-16s %-8s %s\n", "PID", "COMM", "RESULT", "PATH") }

probe syscall.{open,creat}.return ? { show(retval, user_string($arg1)) }
probe syscall.{openat,openat2}.return { show(retval, user_string($arg2)) }
