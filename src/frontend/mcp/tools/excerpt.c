#include "frontend/mcp/tools/excerpt.h"

#include <inttypes.h>

#include "base/text/utf8.h"

static void cut(struct excerpt *excerpt, size_t head, size_t tail)
{
	head = utf8_round_down(excerpt->bytes, head);
	tail = utf8_round_up(excerpt->bytes, excerpt->size, tail);
	if (!excerpt->is_cut || head < excerpt->head)
		excerpt->head = head;
	if (!excerpt->is_cut || tail > excerpt->tail)
		excerpt->tail = tail;
	excerpt->is_cut = true;
}

void excerpt_limit(struct excerpt *excerpt, uint64_t room)
{
	if (excerpt->size > room)
		cut(excerpt, room - room / 2, excerpt->size - room / 2);
}

/* Returns an upper bound. Invalid UTF-8 may become U+FFFD, and the result also has it in base64. */
static size_t encoded_size(unsigned char byte, bool is_utf8)
{
	const size_t base64_overhead = is_utf8 ? 0 : 1;

	if (byte == '"' || byte == '\\' || byte == '\n' || byte == '\r' || byte == '\t')
		return 2 + base64_overhead;
	if (byte < ' ')
		return 6 + base64_overhead;
	return (byte < 0x80 || is_utf8 ? 1 : 3) + base64_overhead;
}

void excerpt_fit(struct excerpt *excerpt, size_t room)
{
	const unsigned char *bytes = (const unsigned char *)excerpt->bytes;
	const bool is_utf8 = utf8_is_valid(excerpt->bytes, excerpt->size);
	size_t head = 0, tail = excerpt->size, used = 0;

	while (head < tail && used < room / 2)
		used += encoded_size(bytes[head++], is_utf8);
	while (head < tail && used < room)
		used += encoded_size(bytes[--tail], is_utf8);
	if (head < tail)
		cut(excerpt, head, tail);
}

void excerpt_quote(const struct excerpt *excerpt, struct page *page)
{
	const size_t kept = excerpt->head + excerpt->size - excerpt->tail;

	page_put_bytes(page, excerpt->bytes, excerpt->is_cut ? excerpt->head : excerpt->size);
	if (!excerpt->is_cut)
		return;
	text_end_line(page);
	/* Masks may be longer than the secrets that they stand for. */
	page_printf(page, "[... %" PRIu64 " of %" PRIu64 " bytes were cut here ...]\n",
		    excerpt->total > kept ? excerpt->total - kept : 0, excerpt->total);
	page_put_bytes(page, excerpt->bytes + excerpt->tail, excerpt->size - excerpt->tail);
}
