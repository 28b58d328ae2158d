/* The write_file and read_file tools. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text/base64.h"
#include "base/text/utf8.h"
#include "frontend/mcp/tools/excerpt.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/tools.h"
#include "json/members.h"
#include "json/text.h"

struct file {
	char *bytes;
	size_t size;
};

static bool wants_base64(const struct tool_call *call)
{
	const char *encoding = call_text(call, "encoding");

	return encoding && strcmp(encoding, "base64") == 0;
}

static int write_bytes(struct tool_call *call, const struct vitro_sandbox *sandbox,
		       const char *bytes, size_t size, struct vitro_error *err)
{
	const char *path = call_text(call, "path");
	struct page page = { 0 };

	TRY(vitro_sandbox_write_file(sandbox, path, bytes, size, err));
	page_printf(&page, "Wrote %zu bytes", size);
	page_wrap(&page, " to ", path, ".");
	call_answer(call, text_content(text_finish(&page)),
		    json_pack("{ss sI}", "path", path, "bytes", (json_int_t)size), false);
	return 0;
}

static int write_to(struct tool_call *call, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err)
{
	const char *content = call_text(call, "content");
	const size_t size = json_string_length(member(call->arguments, "content"));
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (!wants_base64(call))
		return write_bytes(call, sandbox, content, size, err);
	if (base64_decode(content, size, &bytes) < 0)
		return errno == EINVAL
			       ? error_set(err, VITRO_E_BAD_INPUT, "the content is not base64")
			       : error_no_memory(err);
	return write_bytes(call, sandbox, bytes.data, bytes.size, err);
}

int tool_write_file(struct tool_call *call, struct vitro_error *err)
{
	return sandbox_table_with(call, write_to, err);
}

static bool has_at(const struct file *file, size_t offset, const char *magic)
{
	return file->size >= offset + strlen(magic) &&
	       memcmp(file->bytes + offset, magic, strlen(magic)) == 0;
}

/*
 * Detects the image types that models accept by content, because a wrong type can fail a client's
 * whole request.
 */
static const char *image_type(const struct file *file)
{
	if (has_at(file, 0, "\x89PNG\r\n\x1a\n"))
		return "image/png";
	if (has_at(file, 0, "\xff\xd8\xff"))
		return "image/jpeg";
	if (has_at(file, 0, "GIF87a") || has_at(file, 0, "GIF89a"))
		return "image/gif";
	return has_at(file, 0, "RIFF") && has_at(file, 8, "WEBP") ? "image/webp" : NULL;
}

static json_t *truncated_text(const struct file *file, uint64_t room)
{
	struct excerpt excerpt = { .bytes = file->bytes, .size = file->size, .total = file->size };
	struct page page = { 0 };

	excerpt_limit(&excerpt, room);
	excerpt_fit(&excerpt, MAX_EXCERPT_BYTES);
	excerpt_quote(&excerpt, &page);
	return text_finish(&page);
}

static json_t *text_of(const struct file *file, uint64_t room)
{
	json_t *content = text_content(file->size > 0 ? truncated_text(file, room)
						      : json_string("(Empty file)"));

	if (!utf8_is_valid(file->bytes, file->size))
		json_array_append_new(content,
				      json_pack("{ss ss}", "type", "text", "text",
						"[Bytes that are not UTF-8 are shown as U+FFFD.]"));
	return content;
}

static int reply_with_file(struct tool_call *call, const struct file *file, struct vitro_error *err)
{
	const char *path = call_text(call, "path");
	const char *type = image_type(file);
	json_t *content;

	if ((type || wants_base64(call)) && file->size > MAX_BASE64_FILE_BYTES)
		return with_hint(
			error_set(
				err, VITRO_E_TOO_LARGE,
				"%s has %zu bytes, and the limit for an image or base64 is %d MiB",
				path, file->size, MAX_BASE64_FILE_BYTES / MIB),
			err, "make it smaller with run_command");
	if (wants_base64(call))
		content = text_content(json_base64(file->bytes, file->size));
	else if (type)
		content = json_pack("[{ss ss so}]", "type", "image", "mimeType", type, "data",
				    json_base64(file->bytes, file->size));
	else if (!memchr(file->bytes, '\0', file->size))
		content = text_of(file, call->config->max_output);
	else
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT, "%s is a binary file of %zu bytes", path,
				  file->size),
			err, "inspect or convert it with run_command, or set encoding to base64");
	call_answer(call, content, NULL, false);
	return 0;
}

static int read_from(struct tool_call *call, const struct vitro_sandbox *sandbox,
		     struct vitro_error *err)
{
	struct file file = { 0 };
	int code = vitro_sandbox_read_file(sandbox, call_text(call, "path"), MAX_FILE_BYTES,
					   &file.bytes, &file.size, err);

	if (code == VITRO_E_TOO_LARGE)
		return with_hint(code, err, "read a part of it with run_command");
	if (code == 0)
		code = reply_with_file(call, &file, err);
	free(file.bytes);
	return code;
}

int tool_read_file(struct tool_call *call, struct vitro_error *err)
{
	return sandbox_table_with(call, read_from, err);
}
