#include "sandbox/spec/env_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/io.h"
#include "fs/path.h"

/* `expected` has each entry in brackets, or is the error's message after the file's name. */
static void assert_read(const char *bytes, size_t size, const char *expected)
{
	AUTO_CLOSE int file = memfd_create("env", MFD_CLOEXEC);
	const struct fd_path path = path_of_fd(file);
	AUTO_BUFFER struct buffer shown = { 0 };
	AUTO_STRLIST struct strlist env = { 0 };
	struct vitro_error err;

	assert_int_equal(write_all(file, bytes, size), 0);
	if (env_file_read(path.text, &env, &err) < 0) {
		const char *name = strstr(err.message, path.text);

		assert_int_equal(err.code, VITRO_E_BAD_INPUT);
		assert_non_null(name);
		assert_string_equal(name + strlen(path.text), expected);
		return;
	}
	for (size_t i = 0; i < env.count; i++)
		buffer_printf(&shown, "[%s]", env.items[i]);
	assert_string_equal(buffer_text(&shown), expected);
}

#define ASSERT_READ(literal, expected) assert_read(literal, sizeof(literal) - 1, expected)

static void lines_end_as_on_any_system(void **state)
{
	(void)state;
	ASSERT_READ("A=1\rB=2\r\nC=3\nD='4\r\n5'", "[A=1][B=2][C=3][D=4\n5]");
}

static void byte_order_mark_tells_the_encoding(void **state)
{
	(void)state;
	ASSERT_READ("\xef\xbb\xbfK=é", "[K=é]");
	ASSERT_READ("\xff\xfeK\0=\0\xe9\0\r\0\n\0", "[K=é]");
	ASSERT_READ("\xfe\xff\0K\0=\0\xe9", "[K=é]");
}

static void file_with_only_a_byte_order_mark_is_empty(void **state)
{
	(void)state;
	ASSERT_READ("", "");
	ASSERT_READ("\xef\xbb\xbf", "");
	ASSERT_READ("\xff\xfe", "");
}

static void bytes_that_are_not_utf8_pass_unchanged(void **state)
{
	(void)state;
	ASSERT_READ("K=\xe9", "[K=\xe9]");
}

static void blanks_around_a_name_or_a_bare_value_go(void **state)
{
	(void)state;
	ASSERT_READ("\tA = two words \t\nB=\nC=' kept '", "[A=two words][B=][C= kept ]");
}

static void comment_starts_only_after_a_blank(void **state)
{
	(void)state;
	ASSERT_READ("A=#1\nB=x#y # why\nC= # none\nD='1'# why", "[A=#1][B=x#y][C=][D=1]");
}

static void only_double_quotes_have_escapes(void **state)
{
	(void)state;
	ASSERT_READ("A=\"\\n\\t\\\"\\$\\\\\\q\"", "[A=\n\t\"$\\\\q]");
	ASSERT_READ("A='C:\\new\\'\nB=C:\\new", "[A=C:\\new\\][B=C:\\new]");
}

static void export_may_also_be_a_name(void **state)
{
	(void)state;
	ASSERT_READ("export\tA=1\nexport=2\nexport = 3", "[A=1][export=2][export=3]");
}

static void error_names_the_line_and_quotes_nothing(void **state)
{
	(void)state;
	ASSERT_READ("A='1\n2'\nB=\"secret\\", ", line 3: a quote is never closed");
	ASSERT_READ("\r\nA='sec'ret", ", line 2: there is text after a closing quote");
	ASSERT_READ("A: secret", ", line 1: it does not start with a variable's name and '='");
	ASSERT_READ("A=1\nB=\0", ", line 2: it has a NUL byte");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_end_as_on_any_system),
		cmocka_unit_test(byte_order_mark_tells_the_encoding),
		cmocka_unit_test(file_with_only_a_byte_order_mark_is_empty),
		cmocka_unit_test(bytes_that_are_not_utf8_pass_unchanged),
		cmocka_unit_test(blanks_around_a_name_or_a_bare_value_go),
		cmocka_unit_test(comment_starts_only_after_a_blank),
		cmocka_unit_test(only_double_quotes_have_escapes),
		cmocka_unit_test(export_may_also_be_a_name),
		cmocka_unit_test(error_names_the_line_and_quotes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
