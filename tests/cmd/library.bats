#!/usr/bin/env bats
# libktrace over recordings, beside the command's answers. tests/kernel/library.sh has it live.

load ../support/bats

DAT=$FIXTURES/ktrace-v7.dat

@test "each function of 0.1.0 keeps its symbol version, and later ones have another" {
	grep -oE '\bkt_[a-z_]+\(' "$FIXTURES/ktrace-0.1.0.h" | tr -d '(' | grep -v _fn | sort -u >old
	nm -D --defined-only "$WORKLOADS/libktrace.so.0" | sed -n 's/.* \(kt_.*\)@@KTRACE_0$/\1/p' | sort | diff old -
	[[ $(nm -D "$WORKLOADS/library_0_1" | grep -o 'KTRACE_.*' | sort -u) == KTRACE_0 ]]
}

@test "a program built with the header of 0.1.0 runs" {
	"$WORKLOADS/library_0_1" "$DAT" >got
	ktrace report -F sched_switch --format json "$DAT" >want
	jq -se --slurpfile want want '.[-1] == ($want | length) and .[-1] > 0 and .[:-1] ==
		($want | map([.ts, .cpu, .tid, .comm, .event, "prev_comm", .fields.next_comm, .]))' got
}

@test "rows of an input are those of its events" {
	"$WORKLOADS/library" rows input="$DAT" event=sched_switch keys=next_comm,cpu sum=next_prio | sort >got
	ktrace report -F sched_switch --format json "$DAT" | jq -sr 'group_by([.fields.next_comm, .cpu])[] |
		"sched:sched_switch [\(.[0].fields.next_comm)] [\(.[0].cpu)] count \(length) sum \(map(.fields.next_prio) | add)"' |
		sort >want
	[[ -s want ]]
	diff want got
}

@test "an aggregation's mistakes are named" {
	run -1 "$WORKLOADS/library" rows input="$DAT" event=sched_switch keys=next_cmom
	[[ $output == *next_cmom* ]]
	run -1 "$WORKLOADS/library" rows input="$DAT" begin=sched_waking:pid
	[[ $output == *'go together'* ]]
}

@test "an input can be polled, and never has to wait" {
	"$WORKLOADS/library" events input="$DAT" >want
	echo 'waits 0' >>want
	"$WORKLOADS/library" poll input="$DAT" | diff want -
}

@test "explain and list give what the commands do" {
	local script='probe kernel.trace("sched_switch") { n++ }'
	ktrace explain -i "$DAT" -e "global n; $script" | sed 's/<-e>/<script>/' >want
	"$WORKLOADS/library" explain input="$DAT" script="global n; $script" | diff want -
	ktrace list --scripts --format json | jq -r '.scripts[] | "scripts|\(.name)|\(.question)"' | sort >want
	"$WORKLOADS/library" list scripts - | sort | diff want -
	"$WORKLOADS/library" list - "$WORKLOADS/probed" >got
	grep -q '^functions|work|.*int n' got
	grep -q '^marks|tick|' got
	run -1 "$WORKLOADS/library" list scripts no-such-thing
	[[ $output == 'No such file or directory: nothing matches'* ]]
	run -1 "$WORKLOADS/library" list colours -
	[[ $output == *"cannot list 'colours'"* ]]
}
