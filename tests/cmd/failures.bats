#!/usr/bin/env bats
# What cannot be done is an error, and never an answer.
load ../support/bats

@test "what follows -- is operands, unless it can be a command to trace" {
	run -0 ktrace list -- "$WORKLOADS/counted" main
	[ "$output" = "$(ktrace list "$WORKLOADS/counted" main)" ]
	for command in doctor stop reset snapshot extract; do
		run -2 ktrace $command -- word
		[[ $output == *"unexpected 'word'"* ]]
	done
	cp "$FIXTURES/lines.txt" ./-t
	run -0 ktrace report -- -t
	run -2 ktrace hist -i "$FIXTURES/ktrace-v7.dat" other.dat
}

@test "a number that does not fit is not taken for another" {
	run -1 ktrace run -e 'probe oneshot { println(strtol("18446744073709551616", 10)) }'
	[[ $output == *'does not fit in 64 bits'* ]]
}
