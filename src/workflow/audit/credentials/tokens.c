#include "workflow/audit/credentials/tokens.h"

#include <sys/random.h>

#include "base/secrets/folded_search.h"
#include "base/text/ascii.h"

#define PREFIX "FAKE"
/* Only the first random characters are searched for, so that a shortened value is found too. */
#define SEARCHED_SIZE 12U
#define MAX_VALUE_SIZE 256U

static const struct encoding {
	const char *alphabet;
	unsigned bits;	 /* for each digit */
	unsigned shifts; /* the offsets in a group of bytes at which a value can start */
} encodings[] = {
	{ DIGITS "abcdef", 4, 1 },
	{ UPPER_CASE "234567", 5, 5 },
	{ ALPHANUMERIC "+/", 6, 3 },
};

void tokens_release(struct tokens *tokens)
{
	strlist_release(&tokens->forms);
	strlist_release(&tokens->origins);
	matcher_release(&tokens->matcher);
}

static int add_form(struct tokens *tokens, const char *origin, const char *text, size_t size)
{
	char form[FOLDED_SIZE] = "";

	for (size_t i = 0, kept = 0; i < size; i++)
		if (fold_byte(text[i]))
			form[kept++] = fold_byte(text[i]);
	TRY(strlist_add(&tokens->forms, form));
	return strlist_add(&tokens->origins, origin);
}

/* Leaves out the digits at both ends that also depend on the neighbouring bytes. */
static size_t encode(const char *value, const struct encoding *encoding, unsigned shift, char *out)
{
	const unsigned bits = encoding->bits;
	size_t size = 0;

	for (unsigned at = (bits - shift * 8 % bits) % bits; at + bits <= SEARCHED_SIZE * 8;) {
		unsigned digit = 0;

		for (const unsigned end = at + bits; at < end; at++)
			digit = digit << 1 | ((unsigned char)value[at / 8] >> (7 - at % 8) & 1U);
		out[size++] = encoding->alphabet[digit];
	}
	return size;
}

static int add_forms(struct tokens *tokens, const char *origin, const char *value)
{
	char text[FOLDED_SIZE];

	TRY(add_form(tokens, origin, value, SEARCHED_SIZE));
	for (size_t i = 0; i < SEARCHED_SIZE; i++)
		text[i] = value[SEARCHED_SIZE - 1 - i];
	TRY(add_form(tokens, origin, text, SEARCHED_SIZE));
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		for (unsigned shift = 0; shift < encodings[i].shifts; shift++)
			TRY(add_form(tokens, origin, text,
				     encode(value, &encodings[i], shift, text)));
	return 0;
}

/* Upper case and digits fit the shape of nearly every kind of token. */
static int append_value(struct tokens *tokens, const char *origin, size_t size, struct buffer *out)
{
	static const char alphabet[] = UPPER_CASE DIGITS;
	char value[MAX_VALUE_SIZE];

	TRY(getentropy(value, size));
	for (size_t i = 0; i < size; i++)
		value[i] = alphabet[(unsigned char)value[i] % (sizeof(alphabet) - 1)];
	TRY(buffer_printf(out, PREFIX "%.*s", (int)size, value));
	return add_forms(tokens, origin, value);
}

int tokens_expand(struct tokens *tokens, const char *origin, struct slice text, struct buffer *out)
{
	while (text.size > 0) {
		struct slice rest = text;
		int64_t size;

		if (slice_skip(&rest, "{") && slice_skip_number(&rest, &size) &&
		    slice_skip(&rest, "}") && (size_t)size >= strlen(PREFIX) + SEARCHED_SIZE &&
		    size <= MAX_VALUE_SIZE) {
			TRY(append_value(tokens, origin, (size_t)size - strlen(PREFIX), out));
		} else {
			rest = slice_between(text.at + 1, slice_end(text));
			TRY(buffer_append(out, text.at, 1));
		}
		text = rest;
	}
	return 0;
}

int tokens_finish(struct tokens *tokens)
{
	for (size_t i = 0; i < tokens->forms.count; i++)
		TRY(matcher_add(&tokens->matcher, tokens->forms.items[i],
				strlen(tokens->forms.items[i])));
	return matcher_finish(&tokens->matcher);
}

static int add_origin(const struct tokens *tokens, const char *form, struct strlist *origins)
{
	for (size_t i = 0; i < tokens->forms.count; i++)
		if (strcmp(tokens->forms.items[i], form) == 0 &&
		    !strlist_has(origins, tokens->origins.items[i]))
			return strlist_add(origins, tokens->origins.items[i]);
	return 0;
}

int tokens_find(const struct tokens *tokens, struct slice text, struct strlist *origins)
{
	struct folded_search search = { 0 };

	for (size_t i = 0; i < text.size; i++)
		if (folded_search_step(&search, &tokens->matcher, text.at[i]))
			TRY(add_origin(tokens, search.found, origins));
	return 0;
}
