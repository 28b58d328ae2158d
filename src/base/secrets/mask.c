#include "base/secrets/mask.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/secrets/matcher.h"
#include "base/secrets/secret_forms.h"
#include "base/secrets/unescape.h"

/* Large inputs are searched in slices of this size, to bound memory use. */
#define SLICE (16U << 10)

/* All offsets count from the start of the stream. */
struct range {
	uint64_t start;
	uint64_t end;
};

/*
 * A view of the stream with one kind of escape decoded. It is active only near such an escape;
 * elsewhere the plain search is enough.
 */
struct decoding {
	bool is_active;
	uint32_t state;
	uint64_t since;	     /* where it became active */
	uint64_t count;	     /* bytes decoded since then */
	uint64_t escape_end; /* where the last escape ends */
	uint64_t *offsets;   /* ring buffer of the stream offsets of the last decoded bytes */
};

struct mask_search {
	struct matcher matcher;
	bool has_quotes;
	uint32_t state;
	struct decoding decodings[ESCAPING_COUNT];
	unsigned active_count;
	struct buffer held; /* the stream from `base` on */
	uint64_t base;
	uint64_t at;	     /* searched so far */
	uint64_t done;	     /* written so far, either unchanged or masked */
	struct buffer spans; /* pending matches, sorted and disjoint */
	uint64_t masks_written;
};

/* Skips forms longer than `room`, since an escape is never shorter than what it encodes. */
static int add_forms(struct mask_search *search, const char *secret, size_t room)
{
	AUTO_STRLIST struct strlist forms = { 0 };

	TRY(secret_forms(secret, &forms));
	for (size_t i = 0; i < forms.count; i++) {
		const size_t size = strlen(forms.items[i]);

		if (size <= room)
			TRY(matcher_add(&search->matcher, forms.items[i], size));
	}
	search->has_quotes |= strpbrk(secret, "'\"") != NULL;
	return 0;
}

static int prepare(struct mask *mask, size_t room)
{
	AUTO(mask_release) struct mask made = { .search = calloc(1, sizeof(*made.search)) };

	if (!made.search)
		return -1;
	for (size_t i = 0; i < mask->secrets->count; i++)
		TRY(add_forms(made.search, mask->secrets->items[i], room));
	TRY(matcher_finish(&made.search->matcher));
	mask->search = take_pointer(&made.search);
	return 0;
}

/* Merges overlapping matches. Every match covers `at`, so only the last spans can overlap it. */
static int add_match(struct mask_search *search, struct range match)
{
	const struct range *spans = (void *)search->spans.data;
	size_t count = search->spans.size / sizeof(match);

	for (; count > 0 && spans[count - 1].end > match.start; count--) {
		if (spans[count - 1].start < match.start)
			match.start = spans[count - 1].start;
		if (spans[count - 1].end > match.end)
			match.end = spans[count - 1].end;
	}
	buffer_resize(&search->spans, count * sizeof(match));
	return buffer_append(&search->spans, &match, sizeof(match));
}

static size_t length_of(const struct mask_search *search, uint32_t state)
{
	return search->matcher.states[state].length;
}

/* Returns the offset at which the last `length` decoded bytes start. `length` must not be 0. */
static uint64_t start_of(const struct mask_search *search, const struct decoding *decoding,
			 size_t length)
{
	return length > decoding->count
		       ? decoding->since - (length - decoding->count)
		       : decoding->offsets[(decoding->count - length) % search->matcher.longest];
}

static int activate(struct mask_search *search, struct decoding *decoding)
{
	if (!decoding->offsets)
		decoding->offsets = calloc(search->matcher.longest, sizeof(*decoding->offsets));
	if (!decoding->offsets)
		return -1;
	decoding->is_active = true;
	decoding->state = search->state;
	decoding->since = search->at;
	decoding->count = 0;
	search->active_count++;
	return 0;
}

/* Searches `bytes`, the decoded form of the stream from `at` to `end`. */
static int search_decoded(struct mask_search *search, struct decoding *decoding, const char *bytes,
			  size_t size, uint64_t end)
{
	for (size_t i = 0; i < size; i++) {
		const size_t match =
			matcher_step(&search->matcher, &decoding->state, (unsigned char)bytes[i]);

		decoding->offsets[decoding->count++ % search->matcher.longest] = search->at;
		if (match)
			TRY(add_match(search,
				      (struct range){ start_of(search, decoding, match), end }));
	}
	return 0;
}

static int step_decoding(struct mask_search *search, struct decoding *decoding,
			 const struct unescaped *escape, const char *byte)
{
	const uint64_t next = search->at + 1;

	if (escape->taken) {
		if (!decoding->is_active)
			TRY(activate(search, decoding));
		decoding->escape_end = search->at + escape->taken;
		return search_decoded(search, decoding, escape->bytes, escape->size,
				      decoding->escape_end);
	}
	if (!decoding->is_active || search->at < decoding->escape_end)
		return 0;
	TRY(search_decoded(search, decoding, byte, 1, next));
	/* Once neither search reaches back into the escape, the two are in the same state. */
	if (length_of(search, decoding->state) <= next - decoding->escape_end &&
	    length_of(search, search->state) < next - decoding->escape_end) {
		decoding->is_active = false;
		search->active_count--;
	}
	return 0;
}

/* Returns 0 and changes nothing if more input is needed to decode the start of `text`. */
static int step_decodings(struct mask_search *search, const char *text, size_t size, bool last)
{
	struct unescaped escapes[ESCAPING_COUNT] = { 0 };

	for (enum escaping i = 0; i < ESCAPING_COUNT && may_start_escape(*text); i++) {
		if (search->at < search->decodings[i].escape_end ||
		    (i == ESCAPING_QUOTE && !search->has_quotes))
			continue;
		escapes[i] = unescape(i, text, size);
		if (escapes[i].is_cut && !last)
			return 0;
	}
	for (size_t i = 0; i < ESCAPING_COUNT; i++)
		TRY(step_decoding(search, &search->decodings[i], &escapes[i], text));
	return 1;
}

static int search_held(struct mask_search *search, bool last)
{
	for (const uint64_t end = search->base + search->held.size; search->at < end;
	     search->at++) {
		const char *text = search->held.data + (search->at - search->base);
		size_t match;

		if (search->active_count > 0 || may_start_escape(*text)) {
			const int status = step_decodings(search, text, end - search->at, last);

			if (status <= 0)
				return status;
		} else if (!search->state && !search->matcher.first[(unsigned char)*text]) {
			continue;
		}
		match = matcher_step(&search->matcher, &search->state, (unsigned char)*text);
		if (match)
			TRY(add_match(search,
				      (struct range){ search->at + 1 - match, search->at + 1 }));
	}
	return 0;
}

/* Returns an offset before which no future match can start. */
static uint64_t safe_offset(const struct mask_search *search)
{
	uint64_t safe = search->at - length_of(search, search->state);

	for (size_t i = 0; i < ESCAPING_COUNT; i++) {
		const struct decoding *decoding = &search->decodings[i];
		const size_t length = decoding->is_active ? length_of(search, decoding->state) : 0;

		if (length > 0 && start_of(search, decoding, length) < safe)
			safe = start_of(search, decoding, length);
	}
	return safe;
}

static int write_plain(struct mask_search *search, uint64_t end, struct buffer *out)
{
	if (end <= search->done)
		return 0;
	TRY(buffer_append(out, search->held.data + (search->done - search->base),
			  end - search->done));
	search->done = end;
	return 0;
}

static int write_up_to(struct mask_search *search, uint64_t safe, struct buffer *out)
{
	const struct range *spans = (void *)search->spans.data;
	size_t count = 0;

	for (; count < search->spans.size / sizeof(*spans) && spans[count].start < safe; count++) {
		/* A span that starts earlier extends the mask that was written last. */
		if (spans[count].start >= search->done) {
			TRY(write_plain(search, spans[count].start, out));
			TRY(buffer_append(out, MASK, strlen(MASK)));
			search->masks_written++;
		}
		if (spans[count].end > search->done)
			search->done = spans[count].end;
	}
	buffer_consume(&search->spans, count * sizeof(*spans));
	TRY(write_plain(search, safe, out));
	/* Compact only when at least half is dropped, so that small inputs stay linear in time. */
	if (safe > search->base && safe - search->base >= search->held.size / 2) {
		buffer_consume(&search->held, safe - search->base);
		search->base = safe;
	}
	return 0;
}

int mask_feed(struct mask *mask, const char *bytes, size_t size, bool last, struct buffer *out)
{
	struct mask_search *search;

	if (!mask->search && size > 0 && mask->secrets->count > 0)
		TRY(prepare(mask, SIZE_MAX));
	search = mask->search;
	if (!search || search->matcher.longest == 0)
		return buffer_append(out, bytes, size);
	for (size_t at = 0; at < size; at += SLICE) {
		TRY(buffer_append(&search->held, bytes + at,
				  size - at < SLICE ? size - at : SLICE));
		TRY(search_held(search, false));
		TRY(write_up_to(search, safe_offset(search), out));
	}
	if (!last)
		return 0;
	TRY(search_held(search, true));
	TRY(write_up_to(search, search->at, out));
	mask_reset(mask);
	return 0;
}

void mask_reset(struct mask *mask)
{
	struct mask_search *search = mask->search;

	if (!search)
		return;
	for (size_t i = 0; i < ESCAPING_COUNT; i++)
		search->decodings[i] = (struct decoding){ .offsets = search->decodings[i].offsets };
	buffer_resize(&search->held, 0);
	buffer_resize(&search->spans, 0);
	search->base = search->at = search->done = 0;
	search->state = search->active_count = 0;
}

void mask_release(struct mask *mask)
{
	AUTO_FREE struct mask_search *search = take_pointer(&mask->search);

	if (!search)
		return;
	for (size_t i = 0; i < ESCAPING_COUNT; i++)
		free(search->decodings[i].offsets);
	matcher_release(&search->matcher);
	buffer_release(&search->held);
	buffer_release(&search->spans);
}

uint64_t mask_count(const struct mask *mask)
{
	return mask->search ? mask->search->masks_written : 0;
}

char *mask_copy(struct mask *mask, const char *text)
{
	AUTO_BUFFER struct buffer out = { 0 };

	if (buffer_reserve(&out, 0) < 0 || mask_feed(mask, text, strlen(text), true, &out) < 0)
		return NULL;
	return take_pointer(&out.data);
}

int mask_finds(struct mask *mask, const char *bytes, size_t size)
{
	const uint64_t before = mask_count(mask);
	AUTO_BUFFER struct buffer out = { 0 };

	for (size_t piece; size > 0; bytes += piece, size -= piece) {
		piece = size < SLICE ? size : SLICE;
		buffer_resize(&out, 0);
		TRY(mask_feed(mask, bytes, piece, piece == size, &out));
	}
	return mask_count(mask) > before;
}

int mask_overwrite(struct mask *mask, char *bytes, size_t size,
		   void (*overwrite)(void *context, char *found, size_t size), void *context)
{
	const struct range *spans;

	if (!mask->search)
		TRY(prepare(mask, SIZE_MAX));
	mask_reset(mask);
	TRY(buffer_append(&mask->search->held, bytes, size));
	TRY(search_held(mask->search, true));
	spans = (void *)mask->search->spans.data;
	for (size_t i = 0; i < mask->search->spans.size / sizeof(*spans); i++)
		overwrite(context, bytes + spans[i].start, spans[i].end - spans[i].start);
	return 0;
}

char *mask_text(const struct strlist *secrets, const char *text)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };

	if (secrets->count > 0 && prepare(&mask, strlen(text)) < 0)
		return NULL;
	return mask_copy(&mask, text);
}

void mask_in_place(const struct strlist *secrets, char *text, size_t size)
{
	AUTO_FREE char *masked = mask_text(secrets, text);

	snprintf(text, size, "%s", masked ? masked : "");
}

void mask_error(const struct strlist *secrets, struct vitro_error *err)
{
	if (!err || secrets->count == 0)
		return;
	mask_in_place(secrets, err->message, sizeof(err->message));
	mask_in_place(secrets, err->hint, sizeof(err->hint));
}
