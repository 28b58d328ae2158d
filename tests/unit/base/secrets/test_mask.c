#include "base/secrets/mask.h"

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

/* For texts that are too long for every split: in pieces of each size, with one mask. */
static void assert_found(char *secret, const char *text, const char *expected)
{
	AUTO(mask_release) struct mask mask = { .secrets = SECRETS(secret) };
	AUTO_FREE char *whole = mask_text(mask.secrets, text);

	assert_string_equal(whole, expected);
	for (size_t piece = 1; piece <= strlen(text); piece++) {
		AUTO_BUFFER struct buffer out = { 0 };
		size_t size;

		for (const char *at = text; (size = strnlen(at, piece)) > 0; at += size)
			assert_int_equal(mask_feed(&mask, at, size, false, &out), 0);
		assert_int_equal(mask_feed(&mask, "", 0, true, &out), 0);
		assert_string_equal(buffer_text(&out), expected);
	}
}

static void white_space_around_a_secret_is_no_part_of_it(void **state)
{
	(void)state;
	assert_found(" hunter2\r\n", "<hunter2> hunter2\r\n", "<***> ***\r\n");
	assert_found("a\nb", "a\r\nb, a b, a", "***, ***, a");
	assert_found("a\r\nb", "a\nb, a\r\r\nb", "***, ***");
}

static void lines_are_masked_unless_any_file_could_have_them(void **state)
{
	(void)state;
	assert_found("-----BEGIN KEY-----\nMIIEvQ\r\n  Zm9v\n-----END KEY-----\n",
		     "-----BEGIN KEY-----\n1 Zm9v\n2 MIIEvQ\n",
		     "-----BEGIN KEY-----\n1 ***\n2 ***\n");
	assert_found("{\n \"user\": {\n  \"type\": \"account\",\n  \"key\": \"a\\nl1ne\"\n }\n}",
		     "{ \"user\": { account l1ne } }", "{ \"user\": { account *** } }");
}

static void escaped_secret_is_masked(void **state)
{
	static const char *const texts[] = {
		"<a/\\\"'\\\\ \\u00e9\\ud83d\\ude00<z>",
		"<a\\/\\u0022\\u0027\\\\ \\u00E9\\uD83D\\uDE00\\u003Cz>",
		"<a/\"\\'\\\\ \\xc3\\xa9\\360\\237\\230\\200<z>",
		"<a/\\\"\\'\\\\\\ é\\U0001f600\\<z>",
		"<a/\\\\\\\"'\\\\\\\\ \\\\u00e9\\\\ud83d\\\\ude00<z>",
		"<a%2F%22'%5c%20%C3%A9%F0%9F%98%80%3Cz>",
		"<a/%22%27%5C+%C3%A9%F0%9F%98%80%3Cz>",
		"<a/&quot;&#x27;\\ &#233;😀&lt;z>",
		"<a/\"'\\''\\ é😀<z>",
		"<a/\"'\"'\"'\\ é😀<z>",
		"<a/\"\"'\\ é😀<z>",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_found("a/\"'\\ é😀<z", texts[i], "<***>");
	assert_found("%41\\n\"", "%41\\\\n\\\" %2541%5Cn%22", "*** ***");
	assert_found("key", "50% \\k &amp \\u00 '' \\", "50% \\k &amp \\u00 '' \\");
}

static void base64_is_masked_at_any_offset(void **state)
{
	(void)state;
	assert_found("hunter2-pass", "aHVudGVyMi1wYXNz", "***");
	assert_found("hunter2-pass", "Omh1bnRlcjItcGFzcw==", "Om***w==");
	assert_found("hunter2-pass", "dTpodW50ZXIyLXBhc3M=", "dTp***M=");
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
		cmocka_unit_test(white_space_around_a_secret_is_no_part_of_it),
		cmocka_unit_test(lines_are_masked_unless_any_file_could_have_them),
		cmocka_unit_test(escaped_secret_is_masked),
		cmocka_unit_test(base64_is_masked_at_any_offset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
