# Other spellings

# The same as user_int(). user_char, _short, _ushort, _long and _ulong also have _error and _warn
# forms, and user_int8 to _uint64 have _error. None raises an error: failed reads are counted at exit.
function user_int_error:long(address:long) { return user_int(address) }
function user_int_warn:long(address:long) { return user_int(address) }
function user_char_error:long(address:long) { return user_char(address) }
function user_char_warn:long(address:long) { return user_char(address) }
function user_short_error:long(address:long) { return user_short(address) }
function user_short_warn:long(address:long) { return user_short(address) }
function user_ushort_error:long(address:long) { return user_ushort(address) }
function user_ushort_warn:long(address:long) { return user_ushort(address) }
function user_long_error:long(address:long) { return user_long(address) }
function user_long_warn:long(address:long) { return user_long(address) }
function user_ulong_error:long(address:long) { return user_ulong(address) }
function user_ulong_warn:long(address:long) { return user_ulong(address) }
function user_int8_error:long(address:long) { return user_int8(address) }
function user_int16_error:long(address:long) { return user_int16(address) }
function user_int32_error:long(address:long) { return user_int32(address) }
function user_int64_error:long(address:long) { return user_int64(address) }
function user_uint8_error:long(address:long) { return user_uint8(address) }
function user_uint16_error:long(address:long) { return user_uint16(address) }
function user_uint32_error:long(address:long) { return user_uint32(address) }
function user_uint64_error:long(address:long) { return user_uint64(address) }

# A user string, or "" if it cannot be read; also user_string_n_nofault.
function user_string_nofault:string(address:long) { return user_string(address, "") }

function user_string_n_nofault:string(address:long, n:long) { return user_string_n(address, n, "") }

# At most n bytes of a user string, or the fallback, which may be left out. Also user_string_n2.
function user_string_n_warn:string(address:long, n:long, fallback:string)
{
	return user_string_n(address, n, fallback)
}

function user_string_n_warn:string(address:long, n:long) { return user_string_n(address, n) }

function user_string_n2:string(address:long, n:long, fallback:string)
{
	return user_string_n(address, n, fallback)
}

# The same in double quotes, with ... after them if it was cut. Of two limits, the lower counts.
function user_string_n_quoted:string(address:long, n:long)
{
	text = user_string_n(address, n)
	return "\"" . text . "\"" . (text == user_string(address) ? "" : "...")
}

function user_string_n_quoted:string(address:long, n:long, most:long)
{
	return user_string_n_quoted(address, n < most ? n : most)
}

# Does nothing, like asmlinkage(); so does regparm(n).
function fastcall() { }

function regparm(n:long) { }
