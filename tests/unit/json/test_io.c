#include "json/io.h"

#include <string.h>

#include "base/buffer.h"
#include "support/temp_dir.h"

/* Whether an array of `count` times `item` is read. */
static bool reads(const char *item, size_t count)
{
	AUTO_BUFFER struct buffer text = { 0 };
	json_auto_t *value = NULL;

	for (size_t i = 0; i < count; i++) {
		assert_int_equal(buffer_append(&text, i ? "," : "[", 1), 0);
		assert_int_equal(buffer_append(&text, item, strlen(item)), 0);
	}
	assert_int_equal(buffer_append(&text, "]", 1), 0);
	value = json_read(text.data, text.size, 0, NULL);
	assert_true(value || errno == EFBIG);
	return value;
}

static void dense_text_has_a_lower_bound_than_ordinary_text(void **state)
{
	(void)state;
	assert_true(reads("[ ]", 249999));
	assert_false(reads("[ ]", 250000));
	assert_false(reads("{\"a\":[0]}", 83334));
	assert_true(reads("1234567890", 999999));
	assert_false(reads("1234567890", 1000000));
}

static void what_is_in_a_string_is_not_counted(void **state)
{
	(void)state;
	assert_true(reads("\"\\\",[{,\\\\\"", 249999));
	assert_false(reads("\"]\\\\\"", 250000));
}

static void lock_file_of_ten_megabytes_is_read(void **state)
{
	static const char package[] =
		"{\"version\":\"1.2.3\",\"dev\":true,\"license\":\"MIT\",\"engines\":{\"node\":\">=8\"},"
		"\"dependencies\":{\"left\":\"^1.0.0\",\"right\":\"^2.0.0\"}}";

	(void)state;
	assert_true(reads(package, 10000000 / strlen(package)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(dense_text_has_a_lower_bound_than_ordinary_text),
		cmocka_unit_test(what_is_in_a_string_is_not_counted),
		cmocka_unit_test(lock_file_of_ten_megabytes_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
