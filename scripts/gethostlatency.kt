# gethostlatency: How long do programs wait to look up host names?
#
# Prints a line for each getaddrinfo(), gethostbyname() and gethostbyname2() of the C library.
# Programs with a resolver of their own, as most in Go have, are not seen, and nor is a container's
# C library unless the container is the target.
#
# area: network
# param: --min TIME=0  show only look-ups that take this long
# needs: uprobes
# example: ktrace run gethostlatency --min 10ms

function show(ns, found, host)
{
	if (ns >= @min)
		printf("%7d %-16s %10s %-7s %s\n", pid(), execname(), time_str(ns), found ? "found" : "failed",
		       host)
}

@define took %( local_clock_ns() - @entry(local_clock_ns()) %)
@define host %( @entry(pointer_arg(1) ? user_string(pointer_arg(1)) : "(none)") %)

probe begin { printf("%7s %-16s %10s %-7s %s\n", "PID", "COMM", "TIME", "RESULT", "HOST") }

probe process("libc").function("getaddrinfo").return { show(@took, !(returnval() & 0xffffffff), @host) }

probe process("libc").function("gethostbyname").return ?,
      process("libc").function("gethostbyname2").return ? { show(@took, returnval(), @host) }
