#include "base/text/text_file.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text/decoder.h"
#include "base/text/quantity.h"
#include "base/text/utf8.h"

int text_file_normalise(struct buffer *text)
{
	AUTO_TEXT_DECODER struct text_decoder decoder = { 0 };
	AUTO_BUFFER struct buffer bytes = *text;
	size_t size = 0;

	*text = (struct buffer){ 0 };
	TRY(text_decode(&decoder, bytes.data, bytes.size, true, text));
	if (decoder.has_invalid_input) {
		errno = EILSEQ;
		return -1;
	}
	for (size_t i = utf8_bom_size(text->data, text->size); i < text->size; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[size++] = (char)(text->data[i] == '\r' ? '\n' : text->data[i]);
	buffer_resize(text, size);
	return decoder.encoding != NULL;
}

static int cannot_read(const char *name, size_t limit, struct vitro_error *err)
{
	if (errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE, "%s is larger than %s", name,
				 describe_size(limit).text);
	if (errno == EISDIR)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is a directory", name);
	if (errno == EILSEQ)
		return with_hint(
			error_set(
				err, VITRO_E_BAD_INPUT,
				"%s is not the UTF-16 or UTF-32 that its byte order mark declares",
				name),
			err, "save it as UTF-8");
	return error_from_path(err, "cannot read %s", name);
}

static int refuse_nul(const char *name, const struct buffer *text, struct vitro_error *err)
{
	size_t line = 1;

	if (strlen(text->data) == text->size)
		return 0;
	for (const char *at = text->data; *at; at++)
		line += *at == '\n';
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT, "%s, line %zu: it has a NUL byte", name, line),
		err, SAVE_AS_UTF8_HINT);
}

int text_file_read(int fd, const char *name, size_t limit, struct buffer *text,
		   struct vitro_error *err)
{
	const int was_converted = read_to_end(fd, limit, text) < 0 ? -1 : text_file_normalise(text);

	if (was_converted < 0)
		return cannot_read(name, limit, err);
	TRY(refuse_nul(name, text, err));
	return was_converted;
}

int text_file_load(const char *kind, const char *path, size_t limit, struct buffer *text,
		   struct vitro_error *err)
{
	AUTO_FREE char *name = format_text("%s %s", kind, path);
	AUTO_CLOSE int fd = -1;

	if (!name)
		return error_no_memory(err);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? cannot_read(name, limit, err) : text_file_read(fd, name, limit, text, err);
}
