#include "base/text/format.h"

#include <string.h>

#include "base/buffer.h"

char *format_list(const struct strlist *list, const char *separator)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < list->count; i++)
		if (buffer_printf(&text, "%s%s", i ? separator : "", list->items[i]) < 0)
			return NULL;
	return strdup(buffer_text(&text));
}
