/* Finds characters that a model reads and a person does not see, and decodes what they spell. */
#include "base/text/ascii.h"
#include "base/text/invisible.h"
#include "base/text/utf8.h"
#include "workflow/audit/skill/document.h"

#define BLACK_FLAG 0x1f3f4
#define FIRST_TAG 0xe0000
#define CANCEL_TAG 0xe007f
#define MAX_FLAG_TAGS 6
/* Fewer on one line are usually left over from a web page or a word processor. */
#define MIN_STRAY_ZERO_WIDTH 6

enum char_kind { VISIBLE, TAG, SELECTOR, OVERRIDE, DIRECTION, CONTROL, ZERO_WIDTH };

/* What one line holds. */
struct evidence {
	struct buffer tags;	 /* decoded */
	struct buffer selectors; /* decoded */
	struct buffer bits;	 /* a 0 for each of the first zero-width character, otherwise a 1 */
	uint32_t first_zero_width;
	bool has_override, has_direction, has_control, has_split_word, has_right_to_left;
};

static void evidence_release(struct evidence *found)
{
	buffer_release(&found->tags);
	buffer_release(&found->selectors);
	buffer_release(&found->bits);
}

static bool is_within(uint32_t code, uint32_t first, uint32_t last)
{
	return code >= first && code <= last;
}

static bool is_space(uint32_t code)
{
	return is_within(code, '\t', '\r') || is_within(code, 0x2000, 0x200a) || code == 0xa0 ||
	       is_within(code, 0x2028, 0x2029) || code == 0x202f || code == 0x205f ||
	       code == 0x2800 || code == 0x3000;
}

static enum char_kind classify(uint32_t code)
{
	/* A soft hyphen is ordinary inside a word, and the C1 controls are in misencoded text. */
	if (!is_invisible(code) || is_space(code) || is_within(code, 0x80, 0xad))
		return VISIBLE;
	if (is_within(code, FIRST_TAG, CANCEL_TAG))
		return TAG;
	if (is_within(code, 0xfe00, 0xfe0f) || is_within(code, 0xe0100, 0xe01ef))
		return SELECTOR;
	if (is_within(code, 0x202d, 0x202e))
		return OVERRIDE;
	if (is_within(code, 0x202a, 0x202b) || is_within(code, 0x2066, 0x2068))
		return DIRECTION;
	return code == '\033' || code == '\b' ? CONTROL : ZERO_WIDTH;
}

/* Returns 0 at the end, and the replacement character for an invalid byte. */
static uint32_t take(struct slice *rest)
{
	uint32_t code = 0;
	const int size = rest->size > 0 ? utf8_decode(rest->at, rest->size, &code) : 0;

	*rest = slice_between(rest->at + abs(size), slice_end(*rest));
	return size < 0 ? 0xfffd : code;
}

static uint32_t peek(struct slice rest)
{
	return take(&rest);
}

/* The flag of a region, such as Scotland's, spells its code in tags. */
static void skip_flag_tags(struct slice *rest)
{
	struct slice after = *rest;

	for (int count = 0; count <= MAX_FLAG_TAGS; count++) {
		const uint32_t code = take(&after);

		if (code == CANCEL_TAG)
			*rest = after;
		if (classify(code) != TAG ||
		    !is_one_of((char)(code - FIRST_TAG), LOWER_CASE DIGITS))
			return;
	}
}

static bool is_ascii_letter(uint32_t code)
{
	return code < 0x80 && is_one_of((char)code, UPPER_CASE LOWER_CASE);
}

static int append_byte(struct buffer *to, uint32_t value)
{
	const char byte = (char)value;

	return byte ? buffer_append(to, &byte, 1) : 0;
}

static int note_selector(struct evidence *found, uint32_t before, uint32_t code, uint32_t after)
{
	const bool is_alone = classify(before) != SELECTOR && classify(after) != SELECTOR;

	/* One chooses the form of an emoji or an ideograph, and editors often double an emoji's. */
	if (code == 0xfe0f || (is_alone && (before >= 0x80 || code == 0xfe0e)))
		return 0;
	return append_byte(&found->selectors, code < 0xe0100 ? code - 0xfe00 : code - 0xe0100 + 16);
}

static int note_zero_width(struct evidence *found, uint32_t before, uint32_t code, uint32_t after)
{
	/* Emoji, and scripts such as Persian, Hindi and Thai, need one between or after letters. */
	if (classify(before) != ZERO_WIDTH && classify(after) != ZERO_WIDTH &&
	    (before >= 0x600 || after >= 0x600))
		return 0;
	found->has_split_word |= is_ascii_letter(before) && is_ascii_letter(after);
	if (!found->first_zero_width)
		found->first_zero_width = code;
	return append_byte(&found->bits, code == found->first_zero_width ? '0' : '1');
}

static int examine(struct slice rest, struct evidence *found)
{
	for (uint32_t before = 0, code; rest.size > 0; before = code) {
		const enum char_kind kind = classify(code = take(&rest));

		if (code == BLACK_FLAG)
			skip_flag_tags(&rest);
		found->has_right_to_left |= kind == VISIBLE && is_within(code, 0x590, 0x8ff);
		found->has_override |= kind == OVERRIDE;
		found->has_direction |= kind == DIRECTION;
		found->has_control |= kind == CONTROL;
		if (kind == TAG && code != CANCEL_TAG)
			TRY(append_byte(&found->tags, code - FIRST_TAG));
		if (kind == SELECTOR)
			TRY(note_selector(found, before, code, peek(rest)));
		if (kind == ZERO_WIDTH)
			TRY(note_zero_width(found, before, code, peek(rest)));
	}
	return 0;
}

/* Decodes in place, if the bits spell ASCII. Its first bit is 0, which tells the two apart. */
static bool decode_bits(struct buffer *bits)
{
	const size_t count = bits->size / 8;

	if (count == 0 || bits->size % 8 != 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		unsigned byte = 0;

		for (size_t bit = 0; bit < 8; bit++)
			byte = byte << 1 | (bits->data[8 * i + bit] == '1');
		if (byte != '\n' && !is_within(byte, ' ', '~'))
			return false;
		bits->data[i] = (char)byte;
	}
	buffer_resize(bits, count);
	return true;
}

static int add(struct skill_document *document, size_t number, const char *label, struct slice text)
{
	return skill_document_add(document, ITEM_INVISIBLE, number, slice_of(label), text);
}

static int check_line(struct skill_document *document, struct slice line, size_t number,
		      bool is_prose)
{
	AUTO(evidence_release) struct evidence found = { 0 };

	TRY(examine(line, &found));
	if (found.tags.size > 0)
		TRY(add(document, number, "Unicode tag characters", slice_of(found.tags.data)));
	if (found.selectors.size > 1)
		TRY(add(document, number, "variation selectors", slice_of(found.selectors.data)));
	if (found.has_override || (found.has_direction && !found.has_right_to_left))
		TRY(add(document, number, "bidirectional controls", line));
	if (is_prose && found.has_control)
		TRY(add(document, number, "terminal controls", line));
	if (!is_prose || (!found.has_split_word && found.bits.size < MIN_STRAY_ZERO_WIDTH))
		return 0;
	return add(document, number, "zero-width characters",
		   decode_bits(&found.bits) ? slice_of(found.bits.data) : line);
}

int find_invisible_text(struct skill_document *document, const char *text, size_t first_line,
			bool is_prose)
{
	for (struct slice rest = slice_of(text); rest.size > 0; first_line++)
		TRY(check_line(document, slice_split(&rest, '\n'), first_line, is_prose));
	return 0;
}
