#include "sandbox/process/capture.h"

#include <string.h>

#include "base/text/utf8.h"

static size_t tail_room(const struct capture *capture)
{
	return capture->limit / 2;
}

static void trim_tail(struct capture *capture)
{
	if (capture->tail.size <= tail_room(capture))
		return;
	buffer_consume(&capture->tail, capture->tail.size - tail_room(capture));
	capture->has_dropped = true;
}

static int capture_append(struct capture *capture, const char *bytes, size_t size, bool last)
{
	size_t room = capture->limit - tail_room(capture) - capture->head.size;
	struct buffer *tail = &capture->tail;

	/* Mask first, or truncation could leave half of a secret visible. */
	TRY(mask_feed(&capture->mask, bytes, size, last, tail));
	if (room > tail->size)
		room = tail->size;
	TRY(buffer_append(&capture->head, tail->data, room));
	buffer_consume(tail, room);
	if (last || tail->size > 2 * tail_room(capture))
		trim_tail(capture);
	return 0;
}

void capture_feed(void *context, const char *bytes, size_t size)
{
	struct capture *capture = context;

	if (!capture->has_failed && capture_append(capture, bytes, size, false) < 0)
		capture->has_failed = true;
}

/*
 * Drops a UTF-8 character that truncation split, so that text stays valid. Binary output is left
 * alone.
 */
static void drop_split_characters(struct capture *capture)
{
	const char *head = buffer_text(&capture->head);
	const char *tail = buffer_text(&capture->tail);
	size_t size = capture->head.size;
	const size_t skip = utf8_round_up(tail, capture->tail.size, 0);

	while (size > 0 && capture->head.size - size < 3 && !utf8_is_valid(head, size))
		size--;
	if (utf8_is_valid(head, size) && utf8_is_valid(tail + skip, capture->tail.size - skip)) {
		buffer_resize(&capture->head, size);
		buffer_consume(&capture->tail, skip);
	}
}

int capture_finish(struct capture *capture, struct output *output)
{
	if (capture->has_failed || capture_append(capture, "", 0, true) < 0)
		return -1;
	if (capture->has_dropped)
		drop_split_characters(capture);
	output->is_truncated = capture->has_dropped;
	output->had_secret = mask_count(&capture->mask) > 0;
	output->cut_at = capture->head.size;
	TRY(buffer_append(&capture->head, capture->tail.data, capture->tail.size));
	output->bytes = capture->head;
	capture->head = (struct buffer){ 0 };
	return 0;
}

void capture_release(struct capture *capture)
{
	mask_release(&capture->mask);
	buffer_release(&capture->head);
	buffer_release(&capture->tail);
}

static int append_lines(struct buffer *text, const char *bytes, size_t size)
{
	TRY(buffer_append(text, bytes, size));
	return size > 0 && bytes[size - 1] != '\n' ? buffer_append(text, "\n", 1) : 0;
}

int output_append_lines(const struct output *output, const char *cut_marker, struct buffer *text)
{
	const char *bytes = buffer_text(&output->bytes);

	if (!output->is_truncated)
		return append_lines(text, bytes, output->bytes.size);
	TRY(append_lines(text, bytes, output->cut_at));
	TRY(append_lines(text, cut_marker, strlen(cut_marker)));
	return append_lines(text, bytes + output->cut_at, output->bytes.size - output->cut_at);
}
