# shellcheck shell=bash disable=SC2154 # measure sets $seconds and $kilobytes
# ktrace heap beside Valgrind's DHAT, on a compute-heavy program with its allocator linked in.

compare() {
	local rate=$1 target=$2 work=$(($3 / $1)) peer
	measure 1 valgrind --tool=dhat --soname-synonyms=somalloc=NONE allocates-linked busy "$rate" "$work"
	peer=$seconds
	measure 3 ktrace heap -- allocates-linked busy "$rate" "$work"
	figure "a second of work, at $rate allocations a second" "$seconds" DHAT "$peer" s "$target"
}

bench_native() {
	local rounds
	measure 3 allocates-linked busy 1000 200000
	rounds=$(awk "BEGIN { printf \"%d\", 1000 * 200000 / $seconds }")
	compare 20000 '<= 0.2' "$rounds"
	compare 200000 '' "$rounds"
	compare 2000000 '' "$rounds"
}
