/* What every unit test includes. Tests run from the top of the source tree. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/base.h"

/* Declares a test, for a list of cmocka_unit_test(name). */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* Fails with the library's message. */
#define assert_ok(call, err)                                   \
	do {                                                   \
		if ((call) < 0)                                \
			fail_msg("%s: %s", #call, (err)->msg); \
	} while (0)

#define assert_contains(text, part)                               \
	do {                                                      \
		const char *text_ = (text);                       \
		if (!strstr(text_, part))                         \
			fail_msg("no '%s' in '%s'", part, text_); \
	} while (0)

#endif
