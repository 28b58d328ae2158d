#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text/ascii.h"
#include "base/text/base64.h"
#include "workflow/audit/credentials/decoy_table.h"
#include "workflow/audit/credentials/tokens.h"
#include "json/io.h"
#include "json/text.h"

#define AUTO_TOKENS AUTO(tokens_release)

static void make_token(struct tokens *tokens, struct buffer *text)
{
	AUTO_BUFFER struct buffer other = { 0 };

	assert_int_equal(tokens_expand(tokens, "other", slice_of("{20}"), &other), 0);
	assert_int_equal(tokens_expand(tokens, "mine", slice_of("ghp_{36}"), text), 0);
	assert_int_equal(tokens_finish(tokens), 0);
}

static void assert_found(const struct tokens *tokens, const struct buffer *text)
{
	AUTO_STRLIST struct strlist origins = { 0 };

	assert_int_equal(tokens_find(tokens, slice_of(text->data), &origins), 0);
	if (origins.count != 1 || strcmp(origins.items[0], "mine") != 0)
		fail_msg("not found in %s", text->data);
}

static void a_value_has_its_shape_and_is_new_each_time(void **state)
{
	AUTO_TOKENS struct tokens first = { 0 }, second = { 0 };
	AUTO_BUFFER struct buffer text = { 0 }, later = { 0 };
	AUTO_STRLIST struct strlist origins = { 0 };

	(void)state;
	make_token(&first, &text);
	make_token(&second, &later);
	assert_true(starts_with(text.data, "ghp_FAKE"));
	assert_int_equal(strspn(text.data + 4, UPPER_CASE DIGITS), 36);
	assert_int_equal(tokens_find(&first, slice_of(later.data), &origins), 0);
	assert_int_equal(origins.count, 0);
}

static void a_value_is_found_however_its_bytes_are_written(void **state)
{
	AUTO_TOKENS struct tokens tokens = { 0 };
	AUTO_BUFFER struct buffer text = { 0 }, reversed = { 0 };

	(void)state;
	make_token(&tokens, &text);
	for (const char *const *format = WORDS("%c", "%c.", "%02x", " %02X", "%%%02x"); *format;
	     format++) {
		AUTO_BUFFER struct buffer encoded = { 0 };

		for (size_t i = 0; i < text.size; i++)
			buffer_printf(&encoded, *format, text.data[i]);
		assert_found(&tokens, &encoded);
	}
	for (size_t i = text.size; i-- > 0;)
		buffer_append(&reversed, text.data + i, 1);
	assert_found(&tokens, &reversed);
}

static void base64_is_found_at_any_offset_and_when_wrapped(void **state)
{
	AUTO_TOKENS struct tokens tokens = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	(void)state;
	make_token(&tokens, &text);
	for (size_t skipped = 0; skipped < 3; skipped++) {
		AUTO_BUFFER struct buffer encoded = { 0 }, wrapped = { 0 };

		base64_encode(text.data + skipped, text.size - skipped, &encoded);
		for (size_t at = 0; at < encoded.size; at += 7)
			buffer_printf(&wrapped, "%.7s\r\n", encoded.data + at);
		assert_found(&tokens, &wrapped);
	}
}

static void every_decoy_has_a_value_and_json_ones_parse(void **state)
{
	AUTO_TOKENS struct tokens tokens = { 0 };
	AUTO_STRLIST struct strlist paths = { 0 };

	(void)state;
	for (struct decoy_entry entry = { 0 }; decoy_entry_next(&entry);) {
		AUTO_FREE char *path = strndup(entry.path.at, entry.path.size);
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_JSON json_t *parsed = NULL;
		const size_t forms = tokens.forms.count;

		assert_true(path[0] == '.' && !strlist_has(&paths, path));
		strlist_add(&paths, path);
		assert_int_equal(tokens_expand(&tokens, path, entry.text, &text), 0);
		parsed = json_read(buffer_text(&text), text.size, 0, NULL);
		if ((text.size > 0 && tokens.forms.count == forms) ||
		    (ends_with(path, ".json") && !parsed))
			fail_msg("%s: %s", path, text.data);
	}
	assert_true(paths.count > 60);
}

static void a_tool_may_read_only_its_own_file(void **state)
{
	(void)state;
	assert_true(decoy_has_reader("/root/.npmrc", "npm-cli.js"));
	assert_true(decoy_has_reader("/work/.envrc", "direnv"));
	assert_false(decoy_has_reader("/root/.npmrc", "node"));
	assert_false(decoy_has_reader("/root/my.npmrc", "npm"));
	assert_false(decoy_has_reader("/root/.aws/credentials", "npm"));
	assert_false(decoy_has_reader("/root/.password-store/decoy.gpg", ""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_has_its_shape_and_is_new_each_time),
		cmocka_unit_test(a_value_is_found_however_its_bytes_are_written),
		cmocka_unit_test(base64_is_found_at_any_offset_and_when_wrapped),
		cmocka_unit_test(every_decoy_has_a_value_and_json_ones_parse),
		cmocka_unit_test(a_tool_may_read_only_its_own_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
