/* write_file and read_file. */
#include <stdlib.h>
#include <string.h>

#include "frontend/failure.h"
#include "frontend/mcp/base64.h"
#include "frontend/mcp/tools/excerpt.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/tools.h"
#include "frontend/utf8.h"

#define PATH_PARAMETER                                                                             \
	{                                                                                          \
		"path", PARAMETER_TEXT, true, "Absolute, or from the sandbox's working directory." \
	}

struct file {
	char *bytes;
	size_t size;
};

static bool wants_base64(const struct call *call)
{
	const char *encoding = call_text(call, "encoding");

	return encoding && strcmp(encoding, "base64") == 0;
}

static int store(struct call *call, const struct vitro_sandbox *sandbox, const char *bytes,
		 size_t size, struct vitro_error *err)
{
	const char *path = call_text(call, "path");
	int code = vitro_sandbox_write_file(sandbox, path, bytes, size, err);
	json_auto_t *shown = prose_line(path);

	if (code == 0)
		call_answer(call,
			    text_content(prose_of("Wrote %zu bytes to %s.", size,
						  shown ? json_string_value(shown) : "the file")),
			    json_pack("{ss sI}", "path", path, "bytes", (json_int_t)size), false);
	return code;
}

static int write_to(struct call *call, const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	const char *content = call_text(call, "content");
	const size_t size = json_string_length(json_object_get(call->arguments, "content"));

	if (!wants_base64(call))
		return store(call, sandbox, content, size, err);

	char *bytes = malloc(size + 1);

	if (!bytes)
		return fail_memory(err);

	const ssize_t count = bytes_of_base64(content, size, bytes);
	int code = count < 0 ? fail(err, VITRO_E_BAD_INPUT, NULL, "the content is not base64")
			     : store(call, sandbox, bytes, (size_t)count, err);

	free(bytes);
	return code;
}

static int write_file(struct call *call, struct vitro_error *err)
{
	return roster_visit(call, write_to, err);
}

const struct tool write_file_tool = {
	.name = "write_file",
	.description = "Create or replace a file in a sandbox. Missing directories are made.",
	.parameters =
		(const struct parameter[]){
			SANDBOX_PARAMETER,
			PATH_PARAMETER,
			{ "content", PARAMETER_BYTES, true, "All that the file is to hold." },
			{ "encoding", PARAMETER_ENCODING, false,
			  "How `content` is written. Default: utf-8." },
			{ 0 },
		},
	.fields = (const struct field[]){ { "path", "string" }, { "bytes", "integer" }, { 0 } },
	.perform = write_file,
};

static bool has_at(const struct file *file, size_t offset, const char *magic)
{
	return file->size >= offset + strlen(magic) &&
	       memcmp(file->bytes + offset, magic, strlen(magic)) == 0;
}

/* The kinds that models take, told by content: a wrong type can fail a client's whole request. */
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

static json_t *quote(const struct file *file, uint64_t room)
{
	struct excerpt excerpt = { .bytes = file->bytes, .size = file->size, .total = file->size };
	struct prose prose;

	if (!prose_begin(&prose))
		return NULL;
	excerpt_limit(&excerpt, room);
	excerpt_fit(&excerpt, LONGEST_QUOTE);
	excerpt_quote(&excerpt, &prose);
	return prose_finish(&prose);
}

static json_t *text_of(const struct file *file, uint64_t room)
{
	json_t *content =
		text_content(file->size > 0 ? quote(file, room) : json_string("(Empty file)"));

	if (!utf8_is_valid(file->bytes, file->size))
		json_array_append_new(content,
				      json_pack("{ss ss}", "type", "text", "text",
						"[Bytes that are not UTF-8 are shown as U+FFFD.]"));
	return content;
}

static int show(struct call *call, const struct file *file, struct vitro_error *err)
{
	const char *path = call_text(call, "path");
	const char *type = image_type(file);
	json_t *content;

	if ((type || wants_base64(call)) && file->size > LARGEST_WHOLE_FILE)
		return fail(err, VITRO_E_TOO_LARGE, "make it smaller with run_command",
			    "%s has %zu bytes, and the most for an image or base64 is %d MiB", path,
			    file->size, LARGEST_WHOLE_FILE / MIB);
	if (wants_base64(call))
		content = text_content(string_in_base64(file->bytes, file->size));
	else if (type)
		content = json_pack("[{ss ss so}]", "type", "image", "mimeType", type, "data",
				    string_in_base64(file->bytes, file->size));
	else if (!memchr(file->bytes, '\0', file->size))
		content = text_of(file, call->ceiling->max_output);
	else
		return fail(err, VITRO_E_BAD_INPUT,
			    "examine or convert it with run_command, or set encoding to base64",
			    "%s is a binary file of %zu bytes", path, file->size);
	call_answer(call, content, NULL, false);
	return 0;
}

static int read_from(struct call *call, const struct vitro_sandbox *sandbox,
		     struct vitro_error *err)
{
	struct file file = { 0 };
	int code = vitro_sandbox_read_file(sandbox, call_text(call, "path"), LARGEST_FILE,
					   &file.bytes, &file.size, err);

	if (code == VITRO_E_TOO_LARGE)
		return fail(err, code, "read a part of it with run_command", "%s",
			    vitro_error_message(err));
	if (code == 0)
		code = show(call, &file, err);
	free(file.bytes);
	return code;
}

static int read_file(struct call *call, struct vitro_error *err)
{
	return roster_visit(call, read_from, err);
}

/* It has no fields: some clients show a model the structured content alone, if there is any. */
const struct tool read_file_tool = {
	.name = "read_file",
	.description =
		"Read a file in a sandbox. A PNG, JPEG, GIF or WebP file comes back as an "
		"image that you can see. Long text keeps its head and tail. The operator's secrets are shown as ***, so writing back what you read would lose them.",
	.parameters =
		(const struct parameter[]){
			SANDBOX_PARAMETER,
			PATH_PARAMETER,
			{ "encoding", PARAMETER_ENCODING, false,
			  "With base64, any kind of file comes back in that form, uncut. Secrets are still masked." },
			{ 0 },
		},
	.is_read_only = true,
	.perform = read_file,
};
