#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/error.h"

typedef int parser(const char *text, uint64_t *amount, struct vitro_error *err);

static uint64_t value_of(parser *parse, const char *text)
{
	uint64_t amount = 0;

	assert_int_equal(parse(text, &amount, NULL), 0);
	return amount;
}

static void assert_refused(parser *parse, const char *text, const char *words)
{
	struct vitro_error err;
	uint64_t amount = 7;

	assert_int_equal(parse(text, &amount, &err), VITRO_E_USAGE);
	assert_true(strstr(err.message, text) && strstr(err.message, words) && err.hint[0]);
	assert_int_equal(amount, 7);
}

static void size_has_many_spellings(void **state)
{
	static const char *const texts[] = { "512m",  "512M",	 "512MB",     "512MiB",
					     "512Mi", "512 mb",	 "0.5g",      ".5G",
					     "512.m", "524288k", "536870912", "536870912b" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(value_of(vitro_size_parse, texts[i]), 512 << 20);
}

static void duration_is_in_seconds_unless_it_says(void **state)
{
	static const char *const texts[] = {
		"5400", "5400s", "5400000ms", "90m", "1.5h", "0.0625d"
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(value_of(vitro_duration_parse, texts[i]), 5400000);
}

static void fraction_is_rounded_but_never_to_none(void **state)
{
	(void)state;
	assert_int_equal(value_of(vitro_duration_parse, "0.0"), 0);
	assert_int_equal(value_of(vitro_duration_parse, "0.0001ms"), 1);
	assert_int_equal(value_of(vitro_duration_parse, "0.29"), 290);
	assert_int_equal(value_of(vitro_size_parse, "0.1k"), 102);
}

static void only_plain_decimals_are_numbers(void **state)
{
	static const char *const texts[] = { "",      ".",    "m",   "-1",  "+1",
					     "1e3",   "0x10", "inf", "nan", "1,5m",
					     "1.2.3", " 1",   "1 ",  "1mm", "1m30s" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_refused(vitro_size_parse, texts[i], "not a size");
		assert_refused(vitro_duration_parse, texts[i], "not a duration");
	}
}

static void enormous_amount_does_not_wrap_round(void **state)
{
	(void)state;
	assert_true(value_of(vitro_size_parse, "1048576t") == UINT64_C(1) << 60);
	assert_refused(vitro_size_parse, "16777216t", "too large");
	assert_refused(vitro_size_parse, "18446744073709551617", "too large");
	assert_refused(vitro_duration_parse, "99999999999999d", "too long");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(size_has_many_spellings),
		cmocka_unit_test(duration_is_in_seconds_unless_it_says),
		cmocka_unit_test(fraction_is_rounded_but_never_to_none),
		cmocka_unit_test(only_plain_decimals_are_numbers),
		cmocka_unit_test(enormous_amount_does_not_wrap_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
