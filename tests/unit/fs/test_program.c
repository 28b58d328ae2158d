#include <fcntl.h>

#include "base/cleanup.h"
#include "fs/program.h"
#include "support/temp_dir.h"

static void every_entry_is_tried_in_order(void **state)
{
	static const char *const expected[] = { "/bin/sh", "./sh", "lib/sh", "./sh" };
	const char *dirs = "/bin::/much/too/long/to/fit:lib:";
	char path[16];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_true(search_path_next(&dirs, "sh", path, sizeof(path)));
		assert_string_equal(path, expected[i]);
	}
	assert_false(search_path_next(&dirs, "sh", path, sizeof(path)));
}

static bool read_interpreter(const char *file, char name[SHEBANG_MAX])
{
	AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC);

	assert_true(fd >= 0);
	return read_shebang(fd, name);
}

static void an_interpreter_is_read_as_the_kernel_reads_it(void **state)
{
	char name[SHEBANG_MAX];

	(void)state;
	shell("printf '#! /bin/sh -e\\n' >flags; printf '#!/bin/sh\\r\\n' >crlf; echo '# a' >plain");
	assert_true(read_interpreter("flags", name));
	assert_string_equal(name, "/bin/sh");
	assert_true(read_interpreter("crlf", name));
	assert_string_equal(name, "/bin/sh\r");
	assert_false(read_interpreter("plain", name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_entry_is_tried_in_order),
		TEMP_DIR_TEST(an_interpreter_is_read_as_the_kernel_reads_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
