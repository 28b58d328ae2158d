#include "base/wire.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

struct item {
	char *name;
	uint32_t added; /* by a later version */
};

struct message {
	bool flag;
	int32_t small;
	int64_t large;
	char *absent;
	char *empty;
	char label[8];
	struct buffer bytes;
	struct strlist words;
	struct item one;
	struct item *items;
	size_t count;
	uint64_t last;
	char *added; /* by a later version */
};

static void old_item_codec(struct wire *wire, void *object)
{
	wire_string(wire, &((struct item *)object)->name);
}

static void item_codec(struct wire *wire, void *object)
{
	old_item_codec(wire, object);
	wire_u32(wire, &((struct item *)object)->added);
}

static void describe(struct wire *wire, struct message *message, wire_codec *of_item)
{
	wire_bool(wire, &message->flag);
	wire_i32(wire, &message->small);
	wire_i64(wire, &message->large);
	wire_string(wire, &message->absent);
	wire_string(wire, &message->empty);
	wire_text(wire, message->label, sizeof(message->label));
	wire_buffer(wire, &message->bytes);
	wire_strlist(wire, &message->words);
	wire_nested(wire, of_item, &message->one);
	WIRE_ARRAY(wire, of_item, message->items, message->count);
	wire_u64(wire, &message->last);
}

static void old_codec(struct wire *wire, void *object)
{
	describe(wire, object, old_item_codec);
}

static void codec(struct wire *wire, void *object)
{
	describe(wire, object, item_codec);
	wire_string(wire, &((struct message *)object)->added);
}

static void string_codec(struct wire *wire, void *text)
{
	wire_string(wire, text);
}

static void label_codec(struct wire *wire, void *object)
{
	struct message *message = object;

	wire_text(wire, message->label, sizeof(message->label));
}

static void words_codec(struct wire *wire, void *object)
{
	wire_strlist(wire, &((struct message *)object)->words);
}

static void items_codec(struct wire *wire, void *object)
{
	struct message *message = object;

	WIRE_ARRAY(wire, item_codec, message->items, message->count);
}

static struct buffer encode_sample(wire_codec *writer)
{
	const struct message sample = {
		.flag = true,
		.small = -2,
		.large = INT64_MIN,
		.empty = "",
		.label = "label",
		.bytes = { .data = "a\0b", .size = 3 },
		.words = { .items = (char *[]){ "", "\xff" }, .count = 2 },
		.one = { "one", 1 },
		.items = (struct item[]){ { "two", 2 }, { "three", 3 } },
		.count = 2,
		.last = UINT64_MAX,
		.added = "new",
	};
	struct buffer bytes = { 0 };

	assert_int_equal(wire_encode(writer, &sample, &bytes), 0);
	return bytes;
}

static void assert_carried(wire_codec *writer, wire_codec *reader)
{
	const bool both_are_new = writer == codec && reader == codec;
	AUTO_BUFFER struct buffer bytes = encode_sample(writer);
	struct message got = { 0 };

	assert_int_equal((both_are_new ? wire_decode : wire_decode_stored)(reader, &got, bytes.data,
									   bytes.size),
			 0);
	assert_true(got.flag && got.small == -2 && got.large == INT64_MIN);
	assert_null(got.absent);
	assert_string_equal(got.empty, "");
	assert_string_equal(got.label, "label");
	assert_int_equal(got.bytes.size, 3);
	assert_memory_equal(got.bytes.data, "a\0b", 3);
	assert_int_equal(got.words.count, 2);
	assert_string_equal(got.words.items[1], "\xff");
	assert_string_equal(got.one.name, "one");
	assert_int_equal(got.one.added, both_are_new ? 1 : 0);
	assert_int_equal(got.count, 2);
	assert_string_equal(got.items[1].name, "three");
	assert_int_equal(got.items[1].added, both_are_new ? 3 : 0);
	assert_true(got.last == UINT64_MAX);
	assert_string_equal(got.added ? got.added : "none", both_are_new ? "new" : "none");
	wire_free(reader, &got);
}

/* From a block of just that size, so that a sanitizer sees a read past its end. */
static bool decodes(wire_codec *reader, const char *bytes, size_t size)
{
	AUTO_FREE char *block = malloc(size);
	struct message got = { 0 };

	assert_non_null(block);
	memcpy(block, bytes, size);
	if (wire_decode(reader, &got, block, size) == 0) {
		assert_true(got.count + got.words.count + got.bytes.size <= size);
		wire_free(reader, &got);
		return true;
	}
	assert_int_equal(errno, EPROTO);
	assert_false(got.empty || got.bytes.data || got.words.items || got.one.name || got.items);
	return false;
}

#define DECODES(reader, literal) decodes(reader, literal, sizeof(literal) - 1)

static void every_kind_of_field_comes_back(void **state)
{
	(void)state;
	assert_carried(codec, codec);
}

static void unknown_fields_of_a_stored_message_are_skipped(void **state)
{
	(void)state;
	assert_carried(codec, old_codec);
}

static void missing_fields_of_a_stored_message_are_zero(void **state)
{
	(void)state;
	assert_carried(old_codec, codec);
}

static void bytes_are_those_that_releases_stored(void **state)
{
	static const char expected[] = "\1\0\0\0"
				       "\13\0\0\0"
				       "\3\0\0\0hi\0"
				       "\4\3\2\1";
	const struct message message = { .items = &(struct item){ "hi", 0x01020304 }, .count = 1 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	(void)state;
	assert_int_equal(wire_encode(items_codec, &message, &bytes), 0);
	assert_int_equal(bytes.size, sizeof(expected) - 1);
	assert_memory_equal(bytes.data, expected, bytes.size);
}

static void text_is_cut_to_fit_its_array(void **state)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	const char *text = "far too long";
	struct message got = { 0 };

	(void)state;
	assert_int_equal(wire_encode(string_codec, &text, &bytes), 0);
	assert_int_equal(wire_decode(label_codec, &got, bytes.data, bytes.size), 0);
	assert_string_equal(got.label, "far too");
}

static void message_with_other_fields_is_refused(void **state)
{
	AUTO_BUFFER struct buffer longer = encode_sample(codec);
	AUTO_BUFFER struct buffer shorter = encode_sample(old_codec);

	(void)state;
	assert_false(decodes(old_codec, longer.data, longer.size));
	assert_false(decodes(codec, shorter.data, shorter.size));
	assert_false(DECODES(label_codec, "\3\0\0\0ab\0c"));
}

static void only_a_stored_message_may_be_cut_between_fields(void **state)
{
	AUTO_BUFFER struct buffer bytes = encode_sample(codec);
	size_t accepted = 0;

	(void)state;
	for (size_t size = 1; size <= bytes.size; size++) {
		struct message got = { 0 };

		assert_int_equal(decodes(codec, bytes.data, size), size == bytes.size);
		accepted += wire_decode_stored(codec, &got, bytes.data, size) == 0;
		wire_free(codec, &got);
	}
	assert_int_equal(accepted, 12);
}

static void any_damaged_byte_is_read_or_refused_cleanly(void **state)
{
	AUTO_BUFFER struct buffer bytes = encode_sample(codec);
	size_t refused = 0;

	(void)state;
	for (size_t at = 0; at < bytes.size; at++) {
		const char kept = bytes.data[at];

		for (int value = 0; value < 256; value++) {
			bytes.data[at] = (char)value;
			refused += !decodes(codec, bytes.data, bytes.size);
		}
		bytes.data[at] = kept;
	}
	assert_true(refused > 0);
}

static void string_has_one_nul_at_its_end(void **state)
{
	(void)state;
	assert_true(DECODES(label_codec, "\3\0\0\0ab\0"));
	assert_false(DECODES(label_codec, "\3\0\0\0abc"));
	assert_false(DECODES(label_codec, "\3\0\0\0a\0\0"));
	assert_false(DECODES(words_codec, "\1\0\0\0\0\0\0\0"));
}

static void count_alone_claims_no_memory(void **state)
{
	(void)state;
	assert_false(DECODES(items_codec, "\xff\xff\xff\xff"));
	assert_false(DECODES(words_codec, "\xff\xff\xff\xff"));
	assert_false(DECODES(label_codec, "\xff\xff\xff\xff"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_field_comes_back),
		cmocka_unit_test(unknown_fields_of_a_stored_message_are_skipped),
		cmocka_unit_test(missing_fields_of_a_stored_message_are_zero),
		cmocka_unit_test(bytes_are_those_that_releases_stored),
		cmocka_unit_test(text_is_cut_to_fit_its_array),
		cmocka_unit_test(message_with_other_fields_is_refused),
		cmocka_unit_test(only_a_stored_message_may_be_cut_between_fields),
		cmocka_unit_test(any_damaged_byte_is_read_or_refused_cleanly),
		cmocka_unit_test(string_has_one_nul_at_its_end),
		cmocka_unit_test(count_alone_claims_no_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
