# More ways to read memory

# A kernel string in double quotes.
function kernel_string_quoted:string(address:long) { return "\"" . kernel_string(address) . "\"" }

function kernel_string2:string(address:long, fallback:string)
{
	return kernel_string(address, fallback)
}

# A user string in double quotes.
function user_string_quoted:string(address:long) { return "\"" . user_string(address) . "\"" }

function user_string2:string(address:long, fallback:string)
{
	return user_string(address, fallback)
}

function user_string_warn:string(address:long) { return user_string(address) }

# The value of an atomic_t, given its address.
function atomic_read:long(address:long) { return @cast(address, "atomic_t")->counter }

# The same for an atomic_long_t.
function atomic_long_read:long(address:long) { return @cast(address, "atomic_long_t")->counter }

# Does nothing: arguments are always found by the kernel's calling convention.
function asmlinkage() { }

function _quote_hex:string(hex:string, length:long)
{
	for (i = 0; i < strlen(hex) && strlen(text) < 480; i += 2) {
		byte = strtol(substr(hex, i, 2), 16)
		text .= byte == 34 || byte == 92 ? sprintf("\\%c", byte) : sprintf("%#c", byte)
	}
	return "\"" . text . "\"" . (i / 2 < length ? "..." : "")
}

# At most n of a buffer's length bytes, as %M reads them, escaped and in double quotes; ... follows
# if there are more. Also kernel_buffer_quoted, where n may be left out, and both with _error.
function user_buffer_quoted:string(address:long, length:long, n:long)
{
	return _quote_hex(length > 0 && n > 0 ? sprintf("%.*M", length < n ? length : n, address) : "", length)
}

function user_buffer_quoted_error:string(address:long, length:long, n:long)
{
	return user_buffer_quoted(address, length, n)
}

function kernel_buffer_quoted:string(address:long, length:long, n:long)
{
	return user_buffer_quoted(address, length, n)
}

function kernel_buffer_quoted:string(address:long, length:long)
{
	return user_buffer_quoted(address, length, length)
}

function kernel_buffer_quoted_error:string(address:long, length:long, n:long)
{
	return user_buffer_quoted(address, length, n)
}
