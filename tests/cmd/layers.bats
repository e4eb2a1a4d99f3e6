#!/usr/bin/env bats

load ../support/bats

@test "each layer includes only those before it" {
	local layers=(base symbols trace tracefs plan capture aggregate script session report tui) later i
	for i in "${!layers[@]}"; do
		later=${layers[*]:i+1}
		run -1 grep -rE "#include \"(${later:+${later// /|}|}\.\.)/" "$TOP/lib/${layers[i]}"
	done
}

# Prints "FILE HEADER", without their endings, for each include in the files that match $1.
includes() {
	(cd "$TOP/lib" && grep -rE '^#include "' --include="$1" .) |
		sed -E 's|^\./(.*)\.[ch]:#include "(.*)\.h".*|\1 \2|'
}

@test "headers form no cycle" {
	includes '*.h' | tsort >/dev/null
}

@test "source files form no cycle through each other's headers" {
	includes '*.c' | tsort >/dev/null
}

@test "no two types have one name" {
	[[ -z $(grep -rhoP '^(struct|enum|union) \Kkt_\w+(?= \{)' "$TOP/lib" "$TOP/cmd" | sort | uniq -d) ]]
}

# The heap's recorder is no part of it, and stands in for an operator new that cannot return NULL.
@test "the library never exits or prints by itself" {
	run -1 grep --exclude-dir=inside -rnE '^[^*"]*[^_a-z.>"](exit|abort|printf|puts|perror)\(|fprintf\(std|STDERR_FILENO' \
		--include='*.c' "$TOP/lib"
}

@test "commands leave opening, starting and ending a run to the session" {
	run -1 grep -rnE 'kt_capture_(open|start|finish|free)\b|kt_source_open' "$TOP/cmd" "$TOP/lib/report/top"
}

# Prints the source files, outside lib/tracefs, that match the expression $1.
outside_tracefs() {
	(cd "$TOP" && grep -rlP --include='*.[ch]' --exclude-dir=tracefs "$1" lib cmd)
}

# With no descriptor of tracefs to be had, a way in would have to be the library, or a path.
@test "only lib/tracefs uses libtracefs or touches a tracefs file" {
	run -1 outside_tracefs '[</]tracefs\.h>|"tracefs/mount\.h"|\btracefs_\w+\('
	run -1 outside_tracefs '"/sys/kernel/(debug/)?tracing'
	run -1 outside_tracefs '\b(f?open(at|dir)?|f?access(at)?|f?stat(at)?|snprintf|kt_read_\w+)\([^;]*fs->path'
}

@test "only the writer has libtracefs change anything" {
	local verbs='write|append|clear|create|destroy|enable|disable|set|apply|printf|on|off|raw|start|command'
	cd "$TOP/lib/tracefs"
	[[ $(grep -lP "\btracefs_(?!set_tracing_dir)(\w+_)?($verbs)(_\w+)?\(|O_WRONLY|O_RDWR" ./*.c) == ./writer.c ]]
}
