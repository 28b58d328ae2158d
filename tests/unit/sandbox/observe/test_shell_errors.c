#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "sandbox/observe/shell_errors.h"

static int note_name(void *names, const char *name)
{
	return buffer_printf(names, "%s ", name);
}

static void only_a_shell_error_names_a_program(void **state)
{
	AUTO_BUFFER struct buffer output = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };

	(void)state;
	buffer_printf(&output, "sh: 1: a: not found\n./x.sh: line 3: b: command not found\r\n"
			       "/bin/sh: c: not found\nsh: 4: exec: d: not found\n"
			       "checking for foo: not found\nwarning: config: not found\n"
			       "not found\n: not found\nsh: 1: ./e: not found\n"
			       "zsh:1: command not found: f");
	assert_int_equal(find_shell_errors(&output, note_name, &names), 0);
	assert_string_equal(buffer_text(&names), "a b c d f ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_shell_error_names_a_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
