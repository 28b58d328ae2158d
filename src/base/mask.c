#include "base/mask.h"

#include <stdio.h>
#include <string.h>

/* The longest secret at `bytes`. Sets `unsure` if more bytes could make a longer one. */
static size_t match(const struct strlist *secrets, const char *bytes, size_t size, bool *unsure)
{
	size_t longest = 0;

	for (size_t i = 0; i < secrets->count; i++) {
		const char *secret = secrets->items[i];
		size_t same = 0;

		while (same < size && secret[same] && secret[same] == bytes[same])
			same++;
		if (!secret[same] && same > longest)
			longest = same;
		if (secret[same] && same == size)
			*unsure = true;
	}
	return longest;
}

int mask_feed(struct mask *mask, const char *bytes, size_t size, bool last, struct buffer *out)
{
	struct buffer *held = &mask->held;
	size_t done = mask->covered;
	size_t at;

	if (mask->secrets->count == 0)
		return buffer_append(out, bytes, size);
	TRY(buffer_append(held, bytes, size));
	/* Every offset is tried, also within a secret: two that overlap become one mask. */
	for (at = 0; at < held->size; at++) {
		bool unsure = false;
		size_t length = match(mask->secrets, held->data + at, held->size - at, &unsure);

		if (unsure && !last)
			break;
		if (length > 0 && at >= done) {
			TRY(buffer_append(out, held->data + done, at - done));
			TRY(buffer_append(out, MASK, strlen(MASK)));
		}
		if (length > 0 && at + length > done)
			done = at + length;
	}
	if (at > done)
		TRY(buffer_append(out, held->data + done, at - done));
	mask->covered = done > at ? done - at : 0;
	buffer_consume(held, at);
	return 0;
}

void mask_release(struct mask *mask)
{
	buffer_release(&mask->held);
}

char *mask_text(const struct strlist *secrets, const char *text)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	AUTO_BUFFER struct buffer out = { 0 };

	if (buffer_reserve(&out, 0) < 0 || mask_feed(&mask, text, strlen(text), true, &out) < 0)
		return NULL;
	return take_pointer(&out.data);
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
