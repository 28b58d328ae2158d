#include "json/members.h"

#include "support/temp_dir.h"

static json_t *parse(const char *text)
{
	json_t *value = json_loads(text, JSON_ALLOW_NUL, NULL);

	assert_non_null(value);
	return value;
}

static void missing_and_mistyped_members_read_as_empty(void **state)
{
	json_auto_t *object = parse("{\"a\": {\"text\": \"x\", \"number\": 7, \"flag\": true}}");

	(void)state;
	assert_string_equal(text_at(object, "a.text"), "x");
	assert_string_equal(text_at(object, "a.number"), "");
	assert_null(string_at(object, "b.text"));
	assert_int_equal(integer_at(object, "a.number"), 7);
	assert_int_equal(integer_at(object, "a.text"), 0);
	assert_true(is_true_at(object, "a.flag"));
	assert_false(is_true_at(object, "a.number"));
}

static void a_string_with_a_nul_is_not_a_c_string(void **state)
{
	json_auto_t *object = parse("{\"cut\": \"a\\u0000b\", \"empty\": \"\"}");

	(void)state;
	assert_null(string_at(object, "cut"));
	assert_string_equal(string_at(object, "empty"), "");
}

static void amounts_are_bounded(void **state)
{
	json_auto_t *object = parse("{\"huge\": 1e300, \"negative\": -5}");

	(void)state;
	assert_int_equal(amount_at(object, "huge"), INT64_C(1) << 53);
	assert_int_equal(amount_at(object, "negative"), -1);
	assert_int_equal(count_at(object, "negative"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missing_and_mistyped_members_read_as_empty),
		cmocka_unit_test(a_string_with_a_nul_is_not_a_c_string),
		cmocka_unit_test(amounts_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
