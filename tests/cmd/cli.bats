#!/usr/bin/env bats
# The command line's common rules.

load ../support/bats

commands() {
	ktrace --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

@test "the version is printed" {
	run -0 ktrace --version
	[[ $output =~ ^ktrace\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "a mistyped command or flag gets the nearest one" {
	run -2 ktrace recrod
	[[ $output == *"did you mean 'record'?" ]]
	run -2 ktrace record --otput x
	[[ $output == *"did you mean --output?" ]]
}

@test "bad values name their flag" {
	run -2 ktrace -e sched -d soon
	[[ $output == "ktrace: -d: 'soon' is not a time"* ]]
	run -2 ktrace -f 'pid == 1'
	[[ $output == *"-e before it"* ]]
	run -2 ktrace record -e sched -c 'echo "open'
	[[ $output == *"never closed"*"^"* ]]
	run -2 ktrace record -o
	[[ $output == *"-o needs a value"* ]]
}

@test "errors cannot carry escape sequences" {
	run -2 ktrace $'\e[2Jx'
	[[ $output == *'\x1b[2Jx'* ]]
}

@test "each command has examples, and a manual page that names the same flags" {
	local command page help manual faults=
	for command in $(commands); do
		page=$TOP/man/ktrace-$command.1
		help=$(ktrace "$command" --help)
		[[ $help == *$'Examples:\n  '* ]]
		help=$(sed -nE '/^Flags:/,/^$/s/^  (-[a-zA-Z])?[, ]*(--[a-z0-9-]+)?.*/\1\n\2/p' <<<"$help" | sort -u)
		manual=$(sed -E 's/\\f[BIRP]//g; s/\\-/-/g; /^\.SH EXAMPLES/,$d' "$page" || true)
		for flag in $help; do
			[[ $manual =~ [^a-z-]"$flag"[^a-zA-Z0-9-] ]] ||
				faults+="ktrace-$command.1 lacks $flag"$'\n'
		done
		for flag in $(sed -n '/^\.TP/{n;p}' <<<"$manual" | grep -oE -- '(^| |")--?[a-zA-Z][a-z0-9-]*' | tr -d '" '); do
			[[ $'\n'$help$'\n' == *$'\n'$flag$'\n'* ]] || faults+="ktrace $command --help lacks $flag"$'\n'
		done
	done
	echo "$faults"
	[[ ! $faults ]]
}
