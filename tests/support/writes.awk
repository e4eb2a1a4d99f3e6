# Turns what `strace -f -y` saw of a run into the lines that `ktrace explain` would have for it.

function inside(path) {
	return sub(/^(\/sys\/kernel\/tracing|\/proc\/self\/fd\/[0-9]+)\//, "", path) ? path : ""
}

function between(text, from, to) {
	text = substr(text, index(text, from) + length(from))
	return substr(text, 1, index(text, to) - 1)
}

$2 ~ /^(mkdir|rmdir|unlink)/ && (path = inside(between($0, "\"", "\""))) {
	print ($2 ~ /^mkdir/ ? "mkdir" : "rmdir"), path
}

$2 ~ /^open/ && /O_TRUNC/ && match($0, /<[^<]*>$/) {
	truncated[inside(substr($0, RSTART + 1, RLENGTH - 2))] = 1
}

$2 ~ /^(p?write|close)/ && (path = inside(between($0, "<", ">"))) {
	text = ""
	if ($2 !~ /^close/) {
		text = substr($0, index($0, "\"") + 1)
		sub(/ *(\\n)?", [0-9]+\) += .*/, "", text)
		gsub(/\\"/, "\"", text)
	}
	if (text != "" || truncated[path])
		print "echo '" text "'", (truncated[path] ? ">" : ">>"), path
	truncated[path] = 0
}
