# Callers, results and the run

# The address that the probed kernel function returns to; 0 if the event came with no stack.
function caller_addr:long() { return stack(!is_return()) }

# Its name and that address, or "(no stack)".
function caller:string()
{
	return caller_addr() ? sprintf("%s %p", symname(caller_addr()), caller_addr()) : "(no stack)"
}

function _first_words:string(text:string, count:long)
{
	for (end = 0; count > 0 && end < strlen(text); end++)
		if (stringat(text, end) == 32 && !--count)
			return substr(text, 0, end)
	return text
}

# As backtrace(), with the innermost frame and n more, or all for -1. Also ucallers.
function callers:string(n:long) { return _first_words(backtrace(), n + 1) }

function ucallers:string(n:long) { return _first_words(ubacktrace(), n + 1) }

function _file_part:string(place:string) { return place =~ "^(.*):[0-9]+$" ? matched(1) : place }

function _line_part:string(place:string) { return place =~ ":([0-9]+)$" ? matched(1) : place }

# The file in usymfileline(); also usymline, symfile and symline.
function usymfile:string(address:long) { return _file_part(usymfileline(address)) }

function usymline:string(address:long) { return _line_part(usymfileline(address)) }

function symfile:string(address:long) { return _file_part(symfileline(address)) }

function symline:string(address:long) { return _line_part(symfileline(address)) }

# Prints the user stack, with each frame's file and line; also print_backtrace_fileline.
function print_ubacktrace_fileline()
{
	for (i = 0; (address = ustack(i)); i++)
		printf(" %p : %s at %s\n", address, usymdata(address), usymfileline(address - !!i))
}

function print_backtrace_fileline()
{
	for (i = 0; (address = stack(i)); i++)
		printf(" %p : %s at %s\n", address, symdata(address), symfileline(address - !!i))
}

# A result in decimal for format 1, hexadecimal for 2 and octal for 3; an error as "-2 (ENOENT)".
function return_str:string(format:long, ret:long)
{
	if (ret < 0 && errno_p(ret))
		return sprintf("%d (%s)", ret, errno_str(ret))
	return format == 2 ? sprintf("%#x", ret) : format == 3 ? sprintf("%#o", ret) : sprint(ret)
}

# The same for returnval().
function returnstr:string(format:long) { return return_str(format, returnval()) }

# The number of a limit such as "RLIMIT_NOFILE", or -1.
function rlimit_from_str:long(name:string)
{
	return __number_of("RLIMIT_CPU RLIMIT_FSIZE RLIMIT_DATA RLIMIT_STACK RLIMIT_CORE RLIMIT_RSS "
		"RLIMIT_NPROC RLIMIT_NOFILE RLIMIT_MEMLOCK RLIMIT_AS RLIMIT_LOCKS RLIMIT_SIGPENDING "
		"RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_RTPRIO RLIMIT_RTTIME", name)
}

# Whether register() works in this probe.
function registers_valid:long() { return isinstr(pp(), ".function(") || isinstr(pp(), ".statement(") }

# The same as matched(0).
function matched_str:string() { return matched(0) }

# The same as cpu().
function cpuid:long() { return cpu() }

# Whether the current task is root's, as ktrace is.
function is_myproc:long() { return uid() == 0 }

# -1, since a script runs on one machine; remote_uri() is "".
function remote_id:long() { return -1 }

function remote_uri:string() { return "" }

function _ancestry:string(pid:long, outward:long)
{
	for (i = 0; pid > (outward ? 1 : 0) && i < 64; i++) {
		name = pid2execname(pid) == "" ? "?" : pid2execname(pid)
		if (outward)
			text .= sprintf("%s%s(%d)", i ? " " : "", name, pid)
		else
			text = name . (i ? "=>" : "") . text
		pid = __pid2ppid(pid)
	}
	return pid >= 0 ? text : outward ? text . " ..." : "...=>" . text
}

# The names and ids of a task's process and its ancestors below init; "..." where the trace does not say.
function pstrace:string(task:long) { return _ancestry(task_pid(task), 1) }

# Their names, as in "init=>sshd=>bash". with_time must be 0.
function task_ancestry:string(task:long, with_time:long)
{
	if (with_time)
		error("task_ancestry() does not know when tasks started; give it 0")
	return _ancestry(task_pid(task), 0)
}
