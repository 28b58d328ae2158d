#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "workflow/audit/fetch/package_spec.h"

static const char *or_none(const char *text)
{
	return text ? text : "-";
}

static void names_versions_and_files_are_told_apart(void **state)
{
	static const char *const cases[][4] = {
		{ "npm:left-pad", "left-pad", "-", "-" },
		{ "npm:@scope/a.b@^1.2 || 2", "@scope/a.b", "^1.2 || 2", "-" },
		{ "npm:chart.js@next", "chart.js", "next", "-" },
		{ "npm:../a b@1.tgz", "-", "-", "../a b@1.tgz" },
		{ "pypi:A_b[c,d]==1!2.0+x", "A_b[c,d]", "1!2.0+x", "-" },
		{ "pypi:-r.tar.gz", "-", "-", "-r.tar.gz" },
		{ "deb:libstdc++6=1:2.3~a-4", "libstdc++6", "1:2.3~a-4", "-" },
		{ "deb:a_1_all.deb", "-", "-", "a_1_all.deb" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_PACKAGE_SPEC struct package_spec spec = { 0 };

		assert_int_equal(package_spec_parse(cases[i][0], &spec, NULL), 0);
		assert_string_equal(or_none(spec.name), cases[i][1]);
		assert_string_equal(or_none(spec.version), cases[i][2]);
		assert_string_equal(or_none(spec.file), cases[i][3]);
	}
}

static void options_urls_and_patterns_are_not_names(void **state)
{
	static const char *const cases[] = {
		"npm:",
		"npm:-g",
		"npm:a@",
		"npm:user/repo",
		"npm:a@user/repo",
		"npm:a@git+ssh://h/r",
		"npm:@a",
		"npm:@a/..",
		"npm:./directory",
		"npm:https://h/a.tgz",
		"npm:a@npm:b",
		"pypi:-e",
		"pypi:a>=1",
		"pypi:a;b",
		"pypi:a[b",
		"pypi:a @ b",
		"pypi:a==1\n-r",
		"deb:?any",
		"deb:a*",
		"deb:a/sid",
		"deb:$(a)",
		"deb:A",
		"gem:a",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_PACKAGE_SPEC struct package_spec spec = { 0 };

		if (package_spec_parse(cases[i], &spec, NULL) != VITRO_E_USAGE)
			fail_msg("%s was accepted", cases[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_versions_and_files_are_told_apart),
		cmocka_unit_test(options_urls_and_patterns_are_not_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
