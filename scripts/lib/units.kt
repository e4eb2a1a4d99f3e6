# Sizes and times in SystemTap's forms

# Five columns wide, as in "1.50K" or " 300M".
function bytes_to_string:string(bytes:long)
{
	size = bytes < 0 ? -bytes : bytes
	if (size < 1024)
		return sprintf("%5d", bytes)
	for (unit = 0; unit < 2 && size >= 1024 * 1024; unit++)
		size >>= 10
	whole = size / 1024
	hundredths = size % 1024 * 100 / 1024
	fraction = whole < 10 ? sprintf(".%02d", hundredths) : whole < 100 ? sprintf(".%d", hundredths / 10) : ""
	return sprintf("%5s", sprint(bytes < 0 ? "-" : "", whole, fraction, substr("KMG", unit, 1)))
}

function _minutes:string(n:long, per_second:long, digits:long)
{
	size = n < 0 ? -n : n
	seconds = size / per_second
	return sprintf("%s%dm%d.%0*ds", n < 0 ? "-" : "", seconds / 60, seconds % 60, digits, size % per_second)
}

# As in "1m2.500s"; also usecs_to_string and nsecs_to_string, with 6 and 9 decimals.
function msecs_to_string:string(n:long) { return _minutes(n, 1000, 3) }

function usecs_to_string:string(n:long) { return _minutes(n, 1000000, 6) }

function nsecs_to_string:string(n:long) { return _minutes(n, 1000000000, 9) }

# The time of the event, in the form of ctime(seconds).
function ctime:string() { return ctime(gettimeofday_s()) }

# The time of the event in steps of 4 ms, as timer.jiffies counts.
function jiffies:long() { return local_clock_ms() / 4 }

# CPU time, which the kernel keeps in nanoseconds, in milliseconds; also cputime_to_usecs.
function cputime_to_msecs:long(cputime:long) { return cputime / 1000000 }

function cputime_to_usecs:long(cputime:long) { return cputime / 1000 }

# The same in the form of msecs_to_string().
function cputime_to_string:string(cputime:long) { return msecs_to_string(cputime_to_msecs(cputime)) }

# The name of the local time zone.
function tz_name:string() { return strftime("%Z", gettimeofday_s()) }

# How many seconds it lies west of UTC.
function tz_gmtoff:long()
{
	east = strtol(str_replace(strftime("%z", gettimeofday_s()), "+", ""), 10)
	return -(east / 100 * 3600 + east % 100 * 60)
}
