#include "base/match.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/unit.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* AddressSanitizer cannot live under a limit on memory, and has one of its own. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=64";
}
#endif

/* Finding groups takes a word of memory for each byte. */
TEST(running_out_of_memory_is_no_mismatch)
{
	const size_t len = 32 << 20;
	KT_AUTO_FREE char *text = calloc(1, len + 1);
	regmatch_t groups[2];
	regex_t regex;
	int status;
	pid_t child;

	assert_non_null(text);
	memset(text, 'a', len);
	assert_int_equal(regcomp(&regex, "^(a|b)*$", REG_EXTENDED), 0);
	assert_int_equal(kt_match_regex(&regex, "ab", 2, groups), 1);
	assert_int_equal(kt_match_regex(&regex, "ac", 2, groups), 0);
	child = fork();
	if (!child) {
#ifndef __SANITIZE_ADDRESS__
		setrlimit(RLIMIT_AS, &(struct rlimit){ 0, 0 });
#endif
		_exit(-kt_match_regex(&regex, text, 2, groups));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), ENOMEM);
	regfree(&regex);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(running_out_of_memory_is_no_mismatch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
