# shellcheck shell=bash disable=SC2016
# The language's own part of a live run: targets, shorthands, wildcards, and the manual's examples.

test_shorthands_print_their_probe_and_silent_probes_are_named() {
	run_ok ktrace run -c 'counted write 300 5' -e '
		probe kernel.function("vfs_write") { count; sum($count) by execname }
		probe kernel.function("vfs_rmdir") < count >'
	assert_has out '^kernel.function\("vfs_write"\): 300$'
	assert_has out '^  counted +1500$'
	assert_has out '^kernel.function\("vfs_rmdir"\): 0$'
	assert_has err 'never fired: kernel.function\("vfs_rmdir"\)$'
}

test_a_stp_file_sees_beyond_its_target_unless_scoped() {
	echo 'global mine, other, ticks
		probe timer.ms(50) { if (!ticks++) system("env -u WAIT_FOR counted getppid 7; touch go") }
		probe syscall.getppid { if (execname() == "counted") { if (pid() == target()) mine++ else other++ } }
		probe end { printdln(" ", mine, other > 0) }' >s.stp
	export WAIT_FOR=go
	run_ok ktrace run s.stp -c 'counted getppid 20'
	assert_has out '^20 1$'
	rm go
	run_ok ktrace run s.stp --scoped -c 'counted getppid 20'
	assert_has out '^20 0$'
}

test_a_global_is_safe_from_an_alias_variable_of_its_name() {
	run_ok ktrace run -c 'counted write 3 9' -e 'global count probe syscall.write { count++; printf("%d ", fd > 0) }'
	assert_has out '^1 1 1 count=3$'
}

test_the_examples_in_the_manual_compile() {
	local example
	awk '/^\.EX/ { n++; on = 1; next } /^\.EE/ { on = 0 }
		on { gsub(/\\-/, "-"); gsub(/\\e/, "\\"); print >("example" n ".kt") }' "$TOP/man/ktrace-script.7"
	for example in example{1,2,3,4,5}.kt; do
		run_ok ktrace explain "$example"
		assert_lacks err 'warning: example'
	done
	[[ ! -e example6.kt ]] || fail "the manual has an example that this test leaves out"
}
