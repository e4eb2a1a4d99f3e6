# execsnoop: Which programs are being started, by whom, and with what arguments?
#
# Prints a line for each exec, however short-lived the process. CALLER is its name before the exec.
# A long list of arguments is cut short, and ends in "...".
#
# area: processes
# param: --show started|failed|all=started  which calls to print
# needs: system call events and kprobes
# example: ktrace run execsnoop
# example: ktrace run execsnoop --show all -c 'make -j4'

# By process, since a thread that calls exec comes back with its process's id.
global caller, command

probe begin { printf("%7s %7s %-16s %-7s %s\n", "PID", "PPID", "CALLER", "RESULT", "COMMAND") }

probe kprocess.exec {
	caller[pid()] = execname()
	command[pid()] = filename . " " . args
}

probe kprocess.exec_complete {
	if (pid() in command && @show != (success ? "failed" : "started"))
		printf("%7d %7d %-16s %-7s %s\n", pid(), ppid(), caller[pid()],
		       success ? "ok" : errno_str(errno), command[pid()])
	delete caller[pid()]
	delete command[pid()]
}
