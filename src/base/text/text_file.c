#include "base/text/text_file.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>

/* PowerShell's ">" writes files as UTF-16. */
static int decode_utf16(struct buffer *text)
{
	AUTO_BUFFER struct buffer out = { 0 };
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	size_t room = 2 * text->size;
	size_t left = text->size;
	char *from = text->data;
	int status;
	char *to;

	if ((intptr_t)converter == -1)
		return -1;
	status = buffer_reserve(&out, room);
	to = out.data;
	if (status == 0 && iconv(converter, &from, &left, &to, &room) == (size_t)-1)
		status = -1;
	iconv_close(converter);
	TRY(status);
	buffer_resize(text, 0);
	return buffer_append(text, out.data, (size_t)(to - out.data));
}

int text_file_normalise(struct buffer *text)
{
	size_t size = 0;

	if (text->size == 0)
		return 0;
	if (strncmp(text->data, "\xff\xfe", 2) == 0 || strncmp(text->data, "\xfe\xff", 2) == 0)
		TRY(decode_utf16(text));
	if (strncmp(text->data, "\xef\xbb\xbf", 3) == 0)
		buffer_consume(text, 3);
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[size++] = (char)(text->data[i] == '\r' ? '\n' : text->data[i]);
	buffer_resize(text, size);
	return 0;
}
