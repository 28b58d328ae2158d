#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text/format.h"
#include "workflow/audit/credentials/uploads.h"

static void assert_sends(const char *expected, const char *const *words)
{
	struct seen_command command = { .path = (char *)words[0], .cwd = "/work" };
	AUTO_UPLOADS struct uploads uploads = { 0 };
	AUTO_FREE char *paths = NULL;

	for (; *words; words++)
		assert_int_equal(strlist_add(&command.argv, *words), 0);
	assert_int_equal(uploads_find(&uploads, &command), 0);
	strlist_release(&command.argv);
	paths = format_list(&uploads.paths, " ");
	assert_string_equal(paths, expected);
}

static void the_files_of_a_form_are_sent(void **state)
{
	(void)state;
	assert_sends("/work/a /b", WORDS("curl", "-F", "f=@a", "--form", "g=</b", "h.invalid"));
	assert_sends("/work/a /b", WORDS("curl", "-sFf=@a;type=text/plain,../b"));
	assert_sends("/work/a,b", WORDS("curl", "-sF", "f=@\"a,b\";filename=c"));
	assert_sends("", WORDS("curl", "--form-string", "f=@a", "-F", "f=a@b", "-F", "f=@", "-F"));
	assert_sends("", WORDS("curl", "-F", "f=@\"", "-F", "f=@,", "-F", "f="));
}

static void the_sources_of_a_remote_copy_are_sent(void **state)
{
	(void)state;
	assert_sends("/work/a /b", WORDS("scp", "-ri", "key", "-P22", "a/", "/b", "h.invalid:"));
	assert_sends("/work", WORDS("rsync", "-ae", "ssh", "--exclude", "a", ".", "h.invalid:b"));
	assert_sends("", WORDS("scp", "h.invalid:a", "."));
	assert_sends("", WORDS("rsync", "a", "./b:c"));
	assert_sends("", WORDS("cp", "a", "h.invalid:"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_files_of_a_form_are_sent),
		cmocka_unit_test(the_sources_of_a_remote_copy_are_sent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
