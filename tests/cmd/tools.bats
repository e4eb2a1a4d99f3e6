#!/usr/bin/env bats
load ../support/bats

@test "ktrace-tools(7) is what man/tools.sh makes of the headers" {
	"$TOP/man/tools.sh" | diff "$TOP/man/ktrace-tools.7" -
}

@test "every tool is listed, and its help has its question, its needs and an example" {
	ktrace list --scripts >listed
	for path in "$TOP"/scripts/*.kt; do
		name=${path##*/}
		name=${name%.kt}
		read -r first <"$path"
		[[ $first == "# $name: "*"?" && $(<listed) == *"$name"*"${first#*: }"* ]]
		[[ $(ktrace run "$name" --help) == *"${first#*: }"*"Needs: "*"ktrace run $name"* ]]
	done
}
