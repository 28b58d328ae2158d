#include "base/mask.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define SECRETS(...)                                            \
	(&(struct strlist){ .items = (char *[]){ __VA_ARGS__ }, \
			    .count = sizeof((char *[]){ __VA_ARGS__ }) / sizeof(char *) })

/* Tries every way to split `text`: each bit of `cuts` says whether a piece ends at that byte. */
static void assert_masked(const struct strlist *secrets, const char *text, const char *expected)
{
	const size_t size = strlen(text);

	for (unsigned cuts = 0; cuts < 1U << size; cuts++) {
		AUTO(mask_release) struct mask mask = { .secrets = secrets };
		AUTO_BUFFER struct buffer out = { 0 };
		size_t start = 0;

		for (size_t end = 1; end <= size; end++) {
			if (!(cuts & 1U << (end - 1)))
				continue;
			assert_int_equal(mask_feed(&mask, text + start, end - start, false, &out),
					 0);
			start = end;
		}
		assert_int_equal(mask_feed(&mask, text + start, size - start, true, &out), 0);
		assert_string_equal(buffer_text(&out), expected);
	}
}

static void secret_is_masked_however_the_stream_is_split(void **state)
{
	(void)state;
	assert_masked(SECRETS("key"), "a key, key", "a ***, ***");
	assert_masked(SECRETS("key"), "keykey", "******");
	assert_masked(SECRETS("k"), "kak", "***a***");
}

static void false_start_hides_nothing_and_loses_nothing(void **state)
{
	(void)state;
	assert_masked(SECRETS("aab"), "aaab", "a***");
	assert_masked(SECRETS("abac"), "ababac", "ab***");
	assert_masked(SECRETS("key"), "kex ke", "kex ke");
}

static void secrets_that_overlap_become_one_mask(void **state)
{
	(void)state;
	assert_masked(SECRETS("abc", "cde"), "-abcde-", "-***-");
	assert_masked(SECRETS("aba"), "abababa-", "***-");
	assert_masked(SECRETS("abc", "cde"), "abcdx", "***dx");
}

static void secret_within_another_exposes_neither(void **state)
{
	(void)state;
	assert_masked(SECRETS("ab", "abcd"), "abcd abc", "*** ***c");
	assert_masked(SECRETS("abcd", "bc"), "abcd abcx", "*** a***x");
}

static void empty_secret_masks_nothing(void **state)
{
	(void)state;
	assert_masked(SECRETS(""), "text", "text");
	assert_masked(&(struct strlist){ 0 }, "text", "text");
}

static void only_what_may_be_a_secret_is_held_back(void **state)
{
	AUTO(mask_release) struct mask mask = { .secrets = SECRETS("key") };
	AUTO_BUFFER struct buffer out = { 0 };

	(void)state;
	assert_int_equal(mask_feed(&mask, "a\0key\0ke", 8, false, &out), 0);
	assert_int_equal(out.size, 6);
	assert_memory_equal(out.data, "a\0***\0", 6);
}

static void text_that_grows_is_cut_to_its_array(void **state)
{
	char text[6] = "k k k";

	(void)state;
	mask_in_place(SECRETS("k"), text, sizeof(text));
	assert_string_equal(text, "*** *");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secret_is_masked_however_the_stream_is_split),
		cmocka_unit_test(false_start_hides_nothing_and_loses_nothing),
		cmocka_unit_test(secrets_that_overlap_become_one_mask),
		cmocka_unit_test(secret_within_another_exposes_neither),
		cmocka_unit_test(empty_secret_masks_nothing),
		cmocka_unit_test(only_what_may_be_a_secret_is_held_back),
		cmocka_unit_test(text_that_grows_is_cut_to_its_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
