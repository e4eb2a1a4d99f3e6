# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $kilobytes
# ktrace calls beside uftrace, which needs a -pg build, and callgrind: 242,785 calls of a function.

bench_native() {
	local ours
	echo 'volatile int sink;
		__attribute__((noinline)) int fib(int n) { return sink = n < 2 ? n : fib(n - 1) + fib(n - 2); }
		int main(void) { fib(25); }' >fib.c
	cc -O2 -o fib fib.c
	cc -O2 -pg -o fib-pg fib.c
	measure 3 ktrace calls --summary -- ./fib
	ours=$seconds
	measure 3 uftrace record --no-event ./fib-pg
	figure 'counting 242,785 calls' "$ours" uftrace "$seconds" s ''
	measure 3 valgrind --tool=callgrind ./fib
	figure 'counting 242,785 calls' "$ours" callgrind "$seconds" s ''
}
