#include "frontend/mcp/tools/text.h"

#include "json/text.h"

void text_end_line(struct page *page)
{
	if (page->text.size > 0 && page->text.data[page->text.size - 1] != '\n')
		page_put(page, "\n");
}

json_t *text_finish(struct page *page)
{
	AUTO_BUFFER struct buffer text = page->text;

	return page->has_failed ? NULL : json_bytes(buffer_text(&text), text.size);
}

json_t *text_escaped_line(const char *text)
{
	struct page page = { 0 };

	page_text(&page, text);
	return text_finish(&page);
}
