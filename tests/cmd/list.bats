#!/usr/bin/env bats
load ../support/bats

@test "list shows a program's functions and marks with their types" {
	run -0 ktrace list "$WORKLOADS/probed"
	[[ $output == *'int work(int n, const char *s)'* ]]
	[[ $output == *'tick(s32 arg1, u8 arg2, u64 arg3, s64 arg4)'* ]]
}

@test "list gives the addresses that nm does, also from a separate debug file" {
	ktrace list --format json "$WORKLOADS/probed-stripped" walk >out
	read -r addr _ < <(nm "$WORKLOADS/probed" | grep ' walk$')
	(($(jq -r '.functions[0].address' out) == 16#$addr))
}

@test "list finds a library by its short name, and a versioned symbol" {
	for name in libc c libc.so libc.so.6; do
		run -0 ktrace list "uprobe:$name:getpid"
		[[ $output == *libc.so.6* ]]
	done
	run -2 ktrace list uprobe:libc:getpid@GLIBC_0.1
	[[ $output == *'it has GLIBC_2.'* ]]
}

@test "C++ names match with or without scopes and parameters" {
	ktrace list --format json "uprobe:$WORKLOADS/throws:twice" >out
	[[ $(jq -c '[.functions[].symbol] | sort' out) == '["_ZN4shop5twiceEPKc","_ZN4shop5twiceEi"]' ]]
	ktrace list --format json "uprobe:$WORKLOADS/throws:\"shop::twice(char const*)\"" >out
	[[ $(jq -c '[.functions[].symbol]' out) == '["_ZN4shop5twiceEPKc"]' ]]
}

@test "Rust names match without their hashes" {
	command -v rustc || skip 'rustc is not installed'
	echo 'pub mod sums { #[inline(never)] pub fn add(a: i32, b: u8) -> i32 { a ^ b as i32 } }' >demo.rs
	rustc -g --crate-type dylib -C prefer-dynamic demo.rs
	run -0 ktrace list uprobe:./libdemo.so:demo::sums::add
	[[ $output == *'i32 demo::sums::add(i32 a, u8 b)'* ]]
}

@test "a function that cannot be probed says why" {
	run -1 ktrace list "uprobe:$WORKLOADS/probed:picked"
	[[ $output == *'indirect function'* ]]
	run -2 ktrace list "uprobe:$WORKLOADS/probed:malloc"
	[[ $output == *libc:malloc* ]]
	run -2 ktrace list "uprobe:$WORKLOADS/probed:wrok"
	[[ $output == *"probably inlined"*"'work'"* ]]
	run -2 ktrace list "usdt:$WORKLOADS/probed:tock"
	[[ $output == *'it has demo:all__done, demo:tick'* ]]
	run -2 ktrace list uprobe:no-such-file:main
	[[ $output == *"no program or library is called 'no-such-file'"* ]]
}

@test "list shows the shipped scripts" {
	ktrace list --scripts --format json >out
	[[ $(jq 'any(.scripts[]; .name == "iotime")' out) == true ]]
}

@test "doctor's status agrees with its verdict, and what fails has a fix" {
	KTRACE_TRACEFS=$PWD run -1 ktrace doctor --format json
	[[ $(jq '.can_trace == false and any(.checks[]; .status == "no" and .fix != null)' <<<"$output") == true ]]
}

@test "list finds a function's parameters in split DWARF" {
	echo 'int add(int a, long b) { return a + b; }' >split.c
	cc -g -gsplit-dwarf -shared -fPIC -o split.so split.c
	run -0 ktrace list ./split.so add
	[[ $output == *'int add(int a, long'*' b)'* ]]
}
