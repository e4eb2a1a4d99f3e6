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
