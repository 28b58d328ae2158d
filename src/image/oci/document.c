#include "image/oci/document.h"

#include <string.h>

#include "json/io.h"

int document_parse(const struct buffer *bytes, const char *what, json_t **json,
		   struct vitro_error *err)
{
	json_error_t fault;

	*json = json_read(buffer_text(bytes), bytes->size, JSON_ALLOW_NUL, &fault);
	if (*json)
		return 0;
	if (errno == ENOMEM)
		return error_no_memory(err);
	if (errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE, "%s is too large: %s", what, fault.text);
	/* Jansson's own message quotes the input, which may contain a password. */
	return error_set(err, VITRO_E_BAD_INPUT, "%s is not valid JSON (line %d, column %d)", what,
			 fault.line, fault.column);
}

int document_write(const json_t *json, struct buffer *out, struct vitro_error *err)
{
	AUTO_FREE char *text = json_write(json, JSON_COMPACT);

	return text && buffer_append(out, text, strlen(text)) == 0 ? 0 : error_no_memory(err);
}
