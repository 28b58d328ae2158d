#include "base/secrets/userinfo.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static bool has_userinfo(const char *text, const char *expected)
{
	struct slice found;

	return find_url_userinfo(text, &found) && slice_is(found, expected);
}

static void userinfo_is_found_whole(void **state)
{
	(void)state;
	assert_true(has_userinfo("url=https://token@host/x", "token"));
	assert_true(has_userinfo("http://plain/ http://me:p@ss@host", "me:p@ss"));
	assert_true(has_userinfo("https://me:it's<a>@host", "me:it's<a>"));
	assert_true(has_userinfo("'db://me:pw@host','me@example.org'", "me:pw"));
	assert_true(has_userinfo("<a>db://me:pw@host<b>me@example.org", "me:pw"));
}

static void at_sign_after_the_host_is_no_userinfo(void **state)
{
	struct slice found;

	(void)state;
	assert_false(find_url_userinfo("https://host/@scope/name", &found));
	assert_false(find_url_userinfo("\"https://host\",\"me@example.org\"", &found));
	assert_false(find_url_userinfo("https://host\nme@example.org", &found));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(userinfo_is_found_whole),
		cmocka_unit_test(at_sign_after_the_host_is_no_userinfo),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
