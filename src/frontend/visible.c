#include "frontend/visible.h"

#include "base/text/invisible.h"
#include "frontend/utf8.h"

void text_write(FILE *out, const char *text)
{
	const char *end = text + strlen(text);

	while (text < end) {
		const size_t backslashes = strspn(text, "\\");
		const char *at = text + backslashes;
		uint32_t code = ' ';
		const size_t size = at < end ? utf8_decode(at, UTF8_LONGEST, &code) : 0;
		const bool is_byte = at < end && size == 0;
		const bool is_spelled = is_byte || is_invisible(code);

		fwrite(text, 1, backslashes, out);
		if (backslashes > 0 && (is_spelled || looks_escaped(at, end, false)))
			fwrite(text, 1, backslashes, out);
		if (is_spelled)
			fputs(escape_invisible(is_byte ? (unsigned char)*at : code, is_byte).text,
			      out);
		else
			fwrite(at, 1, size, out);
		text = at + size + is_byte;
	}
}
