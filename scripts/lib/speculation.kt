# Output that may be taken back

private global _speculations, _lines, _nr_lines

# The id of a new, empty buffer.
function speculation:long() { return ++_speculations }

# Adds text to it.
function speculate(id:long, text:string) { _lines[id, _nr_lines[id]++] = text }

# Prints what it holds, and empties it.
function commit(id:long)
{
	for (i = 0; i < _nr_lines[id]; i++)
		print(_lines[id, i])
	discard(id)
}

# Empties it.
function discard(id:long)
{
	for (i = 0; i < _nr_lines[id]; i++)
		delete _lines[id, i]
	delete _nr_lines[id]
}
