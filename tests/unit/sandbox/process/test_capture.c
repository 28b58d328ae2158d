#include "sandbox/process/capture.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* Feeds `text` in pieces of each size. A '|' in `expected` is where the middle is missing. */
static void assert_kept(size_t limit, const char *text, const char *expected)
{
	const struct strlist secrets = { .items = (char *[]){ "SECRET" }, .count = 1 };
	const size_t size = strlen(text);

	for (size_t piece = 1; piece <= size + 1; piece++) {
		AUTO(capture_release) struct capture capture = { .limit = limit };
		struct output output = { 0 };
		AUTO_FREE char *shown = NULL;
		const char *kept;

		capture.mask.secrets = &secrets;
		for (size_t at = 0; at < size; at += piece)
			capture_feed(&capture, text + at, size - at < piece ? size - at : piece);
		assert_int_equal(capture_finish(&capture, &output), 0);
		kept = buffer_text(&output.bytes);
		shown = format_text("%.*s%s%s", (int)output.cut_at, kept,
				    output.is_truncated ? "|" : "", kept + output.cut_at);
		buffer_release(&output.bytes);
		assert_string_equal(shown, expected);
	}
}

static void stream_is_whole_up_to_the_limit(void **state)
{
	(void)state;
	assert_kept(6, "", "");
	assert_kept(6, "abcdef", "abcdef");
	assert_kept(0, "", "");
}

static void longer_stream_keeps_its_head_and_its_tail(void **state)
{
	(void)state;
	assert_kept(6, "abcdefg", "abc|efg");
	assert_kept(5, "abcdefghijklmnopqrstuvwxyz", "abc|yz");
	assert_kept(1, "abc", "a|");
	assert_kept(0, "abc", "|");
}

static void cut_falls_after_masking(void **state)
{
	(void)state;
	assert_kept(6, "aSECRET----SECRETz", "a**|**z");
	assert_kept(6, "SECRETSECRET", "******");
	assert_kept(6, "abSEC", "abSEC");
}

static void cut_splits_no_character(void **state)
{
	(void)state;
	assert_kept(8, "€€€€€", "€|€");
	assert_kept(8, "a😀-😀z", "a|z");
	assert_kept(8, "😀-😀", "😀|😀");
}

static void binary_output_is_cut_by_the_byte(void **state)
{
	(void)state;
	assert_kept(10, "\xff---€€€---", "\xff---\xe2|\x82\xac---");
}

static void memory_does_not_grow_with_the_stream(void **state)
{
	const struct strlist no_secrets = { 0 };
	AUTO(capture_release)
	struct capture capture = { .limit = 1000, .mask.secrets = &no_secrets };
	const char piece[1000] = { 0 };

	(void)state;
	for (int i = 0; i < 10000; i++)
		capture_feed(&capture, piece, sizeof(piece));
	assert_false(capture.has_failed);
	assert_in_range(capture.head.capacity + capture.tail.capacity, 1000, 10000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stream_is_whole_up_to_the_limit),
		cmocka_unit_test(longer_stream_keeps_its_head_and_its_tail),
		cmocka_unit_test(cut_falls_after_masking),
		cmocka_unit_test(cut_splits_no_character),
		cmocka_unit_test(binary_output_is_cut_by_the_byte),
		cmocka_unit_test(memory_does_not_grow_with_the_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
