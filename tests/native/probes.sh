# shellcheck shell=bash

test_user_probes_and_marks() {
	[[ -e $TRACEFS/uprobe_events ]] || skip 'this kernel has no uprobes'
	run_ok ktrace -e 'uprobe:work(*)' -e uretprobe:work -e usdt:tick -- probed
	assert_count out ' work: .* n=-?[012] s="hello"$' 5
	assert_count out ' work: .* ret=-?[024]$' 5
	assert_count out ' tick: .* arg2=200 ' 3
}
