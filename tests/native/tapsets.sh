# shellcheck shell=bash
# The library's functions that need a traced program.

test_buffers_and_ancestors() {
	run_ok ktrace run -e 'probe process.function("main") {
		words = user_long(pointer_arg(2) + 8)
		printdln(" ", user_buffer_quoted(words, 17, 11), user_buffer_quoted(words, 4, 11), user_string_n_quoted(words, 2))
		println(pstrace(task_current()))
	}' -c 'routine terminal terminal'
	assert_has out '^"terminal\\0te"\.\.\. "term" "te"\.\.\.$'
	assert_has out '^routine\([0-9]+\) ktrace\([0-9]+\)'
}
