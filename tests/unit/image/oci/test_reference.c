#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "image/oci/reference.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void assert_reads(const char *text, const char *server, const char *repository,
			 const char *name)
{
	struct reference reference;

	assert_int_equal(reference_parse(text, &reference, NULL), 0);
	if (server)
		assert_string_equal(reference_server(&reference), server);
	else
		assert_true(is_default_registry(reference_server(&reference)));
	assert_string_equal(reference.repository, repository);
	assert_string_equal(reference.name, name);
	assert_true(reference_matches(&reference, name));
}

static void short_names_belong_to_the_default_registry(void **state)
{
	(void)state;
	assert_reads("alpine", NULL, "library/alpine", "alpine:latest");
	assert_reads("library/alpine:3.20", NULL, "library/alpine", "alpine:3.20");
	assert_reads(DEFAULT_REGISTRY "/alpine", NULL, "library/alpine", "alpine:latest");
	assert_reads("index." DEFAULT_REGISTRY "/team/app", NULL, "team/app", "team/app:latest");
	assert_reads("library/a/b", NULL, "library/a/b", "library/a/b:latest");
	assert_reads("localhost:5000", NULL, "library/localhost", "localhost:5000");
	assert_reads("my.app__x--y", NULL, "library/my.app__x--y", "my.app__x--y:latest");
}

static void a_dot_a_port_or_localhost_makes_a_registry(void **state)
{
	(void)state;
	assert_reads("a.test/app", "a.test", "app", "a.test/app:latest");
	assert_reads("host:5000/a/b:V_1", "host:5000", "a/b", "host:5000/a/b:V_1");
	assert_reads("localhost/app", "localhost", "app", "localhost/app:latest");
	assert_reads("[::1]:80/app", "[::1]:80", "app", "[::1]:80/app:latest");
}

static void a_name_never_reads_back_as_another_registrys(void **state)
{
	(void)state;
	assert_reads(DEFAULT_REGISTRY "/a.test/app", NULL, "a.test/app",
		     DEFAULT_REGISTRY "/a.test/app:latest");
	assert_reads(DEFAULT_REGISTRY "/localhost/app", NULL, "localhost/app",
		     DEFAULT_REGISTRY "/localhost/app:latest");
}

static void a_digest_overrules_a_tag(void **state)
{
	(void)state;
	assert_reads("app:1@sha256:" HEX, NULL, "library/app", "app@sha256:" HEX);
}

static void malformed_names_are_usage_errors(void **state)
{
	static const char *const bad[] = {
		"",
		"App",
		"a b",
		"/app",
		"app/",
		"a//b",
		"../a",
		"a/../b",
		"-a",
		"a-",
		"a..b",
		"a___b",
		"a+b",
		"app:",
		"app:-x",
		"app:a:b",
		"app:a/B",
		"app@",
		"app@sha256:12",
		("app@md5:" HEX),
		"a.test:/app",
		"a.test:65536/app",
		"a..test/app",
		"[::1/app",
		"u@a.test/app",
		"https://a.test/app",
		"a.test?x/app",
		("app:" HEX HEX "x"),
		(HEX HEX HEX HEX),
	};
	struct reference reference;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (reference_parse(bad[i], &reference, NULL) != VITRO_E_USAGE)
			fail_msg("'%s' was taken", bad[i]);
}

static void the_longest_name_fits_a_file_name(void **state)
{
	char text[REFERENCE_MAX + 1] = { 0 };
	struct reference reference;

	(void)state;
	memset(text, 'a', REFERENCE_MAX - strlen(":latest"));
	assert_int_equal(reference_parse(text, &reference, NULL), 0);
	assert_int_equal(strlen(reference.name), NAME_MAX);
	text[strlen(text)] = 'a';
	assert_int_equal(reference_parse(text, &reference, NULL), VITRO_E_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(short_names_belong_to_the_default_registry),
		cmocka_unit_test(a_dot_a_port_or_localhost_makes_a_registry),
		cmocka_unit_test(a_name_never_reads_back_as_another_registrys),
		cmocka_unit_test(a_digest_overrules_a_tag),
		cmocka_unit_test(malformed_names_are_usage_errors),
		cmocka_unit_test(the_longest_name_fits_a_file_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
