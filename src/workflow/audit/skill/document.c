#include "workflow/audit/skill/document.h"

void skill_document_release(struct skill_document *document)
{
	for (size_t i = 0; i < document->count; i++) {
		free(document->items[i].label);
		free(document->items[i].text);
	}
	free(document->items);
	free(document->file);
	buffer_release(&document->prose);
	*document = (struct skill_document){ 0 };
}

int skill_document_add(struct skill_document *document, enum skill_item_kind kind, size_t line,
		       struct slice label, struct slice text)
{
	AUTO_FREE char *own_label = strndup(label.size ? label.at : "", label.size);
	AUTO_FREE char *own_text = strndup(text.size ? text.at : "", text.size);
	struct skill_item *item =
		own_label && own_text ? ARRAY_ADD(document->items, document->count) : NULL;

	if (!item)
		return -1;
	*item = (struct skill_item){ kind, line, take_pointer(&own_label),
				     take_pointer(&own_text) };
	return 0;
}
