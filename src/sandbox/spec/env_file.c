#include "sandbox/spec/env_file.h"

#include <string.h>

#include "base/text/ascii.h"
#include "base/text/text_file.h"

#define MAX_FILE_SIZE (4U << 20)
#define BLANKS " \t"

struct parser {
	const char *path;
	const char *text;
	const char *at;
};

static int syntax_error(const struct parser *parser, const char *at, const char *problem,
			struct vitro_error *err)
{
	size_t line = 1;

	for (const char *byte = parser->text; byte < at; byte++)
		line += *byte == '\n';
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT, "%s, line %zu: %s", parser->path, line, problem),
		err, "write each line as NAME=VALUE, with quotes around a value that spans lines");
}

/* In double quotes, \n, \r, \t, \", \$ and \\ are escapes. Single quotes have no escapes. */
static int read_quoted(struct parser *parser, struct buffer *entry, struct vitro_error *err)
{
	static const char escapes[] = "nrt\"$\\";
	const char *opening = parser->at;
	const char *at = opening + 1;

	for (; *at != *opening; at++) {
		const char *escape =
			*opening == '"' && at[0] == '\\' && at[1] ? strchr(escapes, at[1]) : NULL;

		if (!*at)
			return syntax_error(parser, opening, "a quote is never closed", err);
		if (buffer_append(entry, escape ? &"\n\r\t\"$\\"[escape - escapes] : at, 1) < 0)
			return error_no_memory(err);
		at += escape != NULL;
	}
	parser->at = at + 1 + strspn(at + 1, BLANKS);
	if (*parser->at && !strchr("#\n", *parser->at))
		return syntax_error(parser, at, "there is text after a closing quote", err);
	return 0;
}

/* A '#' starts a comment only after a blank, so that it can be in a URL or a password. */
static int read_bare(struct parser *parser, struct buffer *entry, struct vitro_error *err)
{
	const char *start = parser->at;
	const char *end = start;

	for (const char *at = start; *at && *at != '\n'; at++) {
		if (*at == '#' && strchr(BLANKS, at[-1]))
			break;
		if (!strchr(BLANKS, *at))
			end = at + 1;
	}
	return buffer_append(entry, start, (size_t)(end - start)) < 0 ? error_no_memory(err) : 0;
}

static int read_entry(struct parser *parser, struct strlist *env, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer entry = { 0 };
	const char *name = parser->at;
	const char *inherited;
	size_t length;

	if (strncmp(name, "export", 6) == 0 && strspn(name + 6, BLANKS) > 0 &&
	    name[6 + strspn(name + 6, BLANKS)] != '=')
		name += 6 + strspn(name + 6, BLANKS);
	length = strspn(name, ALPHANUMERIC "_.-");
	parser->at = name + length + strspn(name + length, BLANKS);
	if (length == 0 || (*parser->at && !strchr("=#\n", *parser->at)))
		return syntax_error(parser, name,
				    "it does not start with a variable's name and '='", err);
	if (buffer_append(&entry, name, length) < 0)
		return error_no_memory(err);
	/* A name by itself takes the caller's value, as with -e. */
	inherited = *parser->at == '=' ? "" : getenv(entry.data);
	if (!inherited)
		return 0;
	if (buffer_printf(&entry, "=%s", inherited) < 0)
		return error_no_memory(err);
	if (*parser->at == '=') {
		parser->at += 1 + strspn(parser->at + 1, BLANKS);
		TRY(*parser->at == '"' || *parser->at == '\'' ? read_quoted(parser, &entry, err)
							      : read_bare(parser, &entry, err));
	}
	return strlist_take(env, take_pointer(&entry.data)) < 0 ? error_no_memory(err) : 0;
}

int env_file_read(const char *path, struct strlist *env, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct parser parser = { .path = path };
	const int code = text_file_load("the env file", path, MAX_FILE_SIZE, &text, err);

	if (code < 0) {
		if (err && !err->hint[0])
			error_hint(err, "name a file of NAME=VALUE lines");
		return code;
	}
	parser.text = parser.at = text.data;
	while (*(parser.at += strspn(parser.at, BLANKS "\n"))) {
		if (*parser.at != '#')
			TRY(read_entry(&parser, env, err));
		parser.at += strcspn(parser.at, "\n");
	}
	return 0;
}
