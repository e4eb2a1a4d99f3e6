#!/bin/sh
# Prints ktrace-tools(7) from the headers of scripts/*.kt:  man/tools.sh >man/ktrace-tools.7
set -eu
cd "$(dirname "$0")/.."
export LC_ALL=C

cat <<'END'
.\" Made by man/tools.sh from the headers of the scripts. Edit those instead.
.TH KTRACE-TOOLS 7 2026-12-25 ktrace "ktrace manual"
.SH NAME
ktrace-tools \- ready-made scripts, each of which answers one question
.SH SYNOPSIS
.B ktrace run
.I tool
.RB [ \-\-\fIparameter\fP
.IR value "]... [" flags ]
.SH DESCRIPTION
The tools are built into ktrace.
Each watches the whole machine until Ctrl-C, unless the flags of
.BR ktrace (1)
give it a target or a duration.
A parameter without a default may be given without its name.
.B ktrace explain
.I tool
shows which of its handlers run in the kernel.
The sources are in the
.I scripts
folder, and are a good start for a script of your own.
END

awk '
function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/\047/, "\\(aq", text)
	return text ~ /^\./ ? "\\&" text : text
}

function add(line) {
	pages[tool] = pages[tool] line "\n"
}

function add_parameter(text,    cut, form, equals) {
	cut = index(text, "  ")
	form = substr(text, 1, cut - 1)
	equals = index(form, "=")
	add(".TP")
	add(".B " roff(equals ? substr(form, 1, equals - 1) : form))
	add(roff(substr(text, cut + 2) (equals ? " (default " substr(form, equals + 1) ")" : "")))
}

FNR == 1 {
	tool = substr($2, 1, length($2) - 1)
	tools[++count] = tool
	in_header = 1
	add(".SS " tool)
	add(roff(substr($0, length(tool) + 5)) "\n.PP")
	next
}
!/^#/ { in_header = 0 }
!in_header { next }
{ text = substr($0, 3); value = substr(text, length($2) + 2) }
$2 == "area:" { area[tool] = value; next }
$2 == "param:" { add_parameter(value); next }
$2 == "needs:" { add(".PP\nNeeds " roff(value) ".\n.PP"); next }
$2 == "example:" { add(".EX\n" roff(value) "\n.EE"); next }
text != "" { add(roff(text)) }

END {
	areas = split("files disk processes scheduler locks functions memory network", order)
	for (i = 1; i <= areas; i++) {
		print ".SH " toupper(order[i])
		for (j = 1; j <= count; j++) {
			if (area[tools[j]] == order[i]) {
				printf "%s", pages[tools[j]]
				printed++
			}
		}
	}
	if (printed != count) {
		print "a tool names an area that man/tools.sh does not have" >"/dev/stderr"
		exit 1
	}
}' scripts/*.kt

cat <<'END'
.SH SEE ALSO
.BR ktrace\-run (1),
.BR ktrace\-script (7),
.BR ktrace\-offload (7)
END
