#!/usr/bin/env bats

load ../support/bats

@test "each layer includes only those before it" {
	local layers=(base symbols trace kernel script report tui api) later i
	for i in "${!layers[@]}"; do
		later=${layers[*]:i+1}
		run -1 grep -rE "#include \"(${later:+${later// /|}|}\.\.)/" "$TOP/lib/${layers[i]}"
	done
}

@test "the library never exits or prints by itself" {
	run -1 grep -rnE '^[^*"]*[^_a-z.>"](exit|abort|printf|puts|perror)\(|fprintf\(std|STDERR_FILENO' \
		--include='*.c' "$TOP/lib"
}
