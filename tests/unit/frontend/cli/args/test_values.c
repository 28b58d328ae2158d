#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "frontend/cli/args/values.h"

static void only_a_colon_before_any_slash_names_a_sandbox(void **state)
{
	(void)state;
	assert_string_equal(value_find_sandbox_colon("work:/a:b"), ":/a:b");
	assert_null(value_find_sandbox_colon("./work:a"));
	assert_null(value_find_sandbox_colon("/work:a"));
	assert_null(value_find_sandbox_colon("logs/12:30"));
	assert_null(value_find_sandbox_colon("-"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_colon_before_any_slash_names_a_sandbox),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
