#include "markup/template.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void assert_renders(const char *template, const char *json, const char *expected)
{
	struct page page = { .escape = escape_entities };

	template_render(&page, template, NULL, json_loads(json, 0, NULL));
	assert_false(page.has_failed);
	assert_string_equal(buffer_text(&page.text), expected);
	buffer_release(&page.text);
}

static void value_is_never_markup_or_a_tag(void **state)
{
	(void)state;
	assert_renders("<p>{{a}}|{{a|lines}}</p>", "{\"a\": \"<b>{{a}}\\n\"}",
		       "<p>&lt;b&gt;{{a}}\\n|&lt;b&gt;{{a}}\n</p>");
}

static void layout_of_the_template_is_not_written(void **state)
{
	(void)state;
	assert_renders("{{! why }}a\n\t\t b{\\n\n", "{}", "a b{\n");
}

static void sections_repeat_and_see_outer_values(void **state)
{
	(void)state;
	assert_renders("{{#rows}}{{#.}}{{.}}{{unit}}{{/.}};{{/rows}}",
		       "{\"unit\": \"m\", \"rows\": [[1, 0], [], [2]]}", "1m0m;;2m;");
	assert_renders("{{#all}}{{?.}}+{{/.}}{{^.}}-{{/.}}{{/all}}",
		       "{\"all\": [null, false, 0, \"\", [], true, 1, \"a\", [0], {}]}",
		       "-----+++++");
}

static void part_can_use_itself(void **state)
{
	(void)state;
	assert_renders("{{>tree}}{{=tree}}({{#below}}{{>tree}}{{/below}}){{/tree}}.",
		       "{\"below\": [{\"below\": []}, {\"below\": []}]}", "(()()).");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(value_is_never_markup_or_a_tag),
		cmocka_unit_test(layout_of_the_template_is_not_written),
		cmocka_unit_test(sections_repeat_and_see_outer_values),
		cmocka_unit_test(part_can_use_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
