#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "workflow/probe/output_directory.h"

static void any_words_give_a_plain_name(void **state)
{
	char words[500] = "";

	(void)state;
	assert_string_equal(directory_name("cli", 7, "../../a b\n--c").text, "cli/0007-a-b-c.txt");
	assert_string_equal(directory_name("web", 12, "/..").text, "web/0012.txt");
	memset(words, 'a', sizeof(words) - 1);
	assert_non_null(strstr(directory_name("library", 1, words).text, "a.txt"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_words_give_a_plain_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
