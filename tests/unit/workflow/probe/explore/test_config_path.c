#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "workflow/probe/explore/config_path.h"

static void configuration_is_told_from_the_runtimes_files(void **state)
{
	(void)state;
	assert_true(is_config_path("/etc/gitconfig"));
	assert_true(is_config_path("/root/.config/tool/state"));
	assert_true(is_config_path("/app/tool.toml"));
	assert_false(is_config_path("/etc/ld.so.cache"));
	assert_false(is_config_path("/app/node_modules/a/b.json"));
	assert_false(is_config_path("/app/src"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(configuration_is_told_from_the_runtimes_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
