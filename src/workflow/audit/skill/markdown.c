/* Reads the commands in a Markdown file, and works out which of its bytes a reader sees. */
#include <md4c.h>
#include <stdio.h>

#include "base/dlopen.h"
#include "base/text/ascii.h"
#include "base/text/search.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/skill/document.h"

#define LOOK_BACK 40
/* Enough of an address for its host. Many links can share one long definition. */
#define MAX_HOST_END 80

#define MD4C_FUNCTIONS(X) X(md_parse)

struct md4c {
	MD4C_FUNCTIONS(DYNAMIC_POINTER)
};

struct reader {
	struct skill_document *document;
	struct slice text;
	char *roles;
	struct line_counter lines;
	struct buffer code;	/* of the current block or span */
	const char *code_start; /* in `text`; NULL before its first byte */
	bool is_out_of_memory;
};

/* md4c also passes strings of its own, such as the newline that ends a line of code. */
static bool mark(const struct reader *reader, const char *at, size_t size, enum byte_role role)
{
	const size_t offset = (uintptr_t)at - (uintptr_t)reader->text.at;

	if (offset >= reader->text.size || size > reader->text.size - offset)
		return false;
	memset(reader->roles + offset, (int)role, size);
	return true;
}

static int check(struct reader *reader, int status)
{
	reader->is_out_of_memory |= status < 0;
	return status;
}

static int add_prose(struct reader *reader, const char *text, size_t size)
{
	return check(reader, buffer_printf(&reader->document->prose, "%.*s ", (int)size, text));
}

static int on_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context)
{
	struct reader *reader = context;

	if (type != MD_TEXT_CODE) {
		mark(reader, text, size, type == MD_TEXT_HTML ? ROLE_HTML : ROLE_TEXT);
		return type == MD_TEXT_HTML ? 0 : add_prose(reader, text, size);
	}
	if (mark(reader, text, size, ROLE_CODE) && !reader->code_start)
		reader->code_start = text;
	return check(reader, buffer_append(&reader->code, text, size));
}

static int end_code(struct reader *reader, bool is_command, struct slice language)
{
	const char *start = take_pointer(&reader->code_start);
	const struct slice code = { reader->code.data, reader->code.size };

	reader->code.size = 0;
	if (!start || !is_command || start < reader->lines.seen)
		return 0;
	return check(reader,
		     skill_document_add(reader->document,
					slice_is(language, "!") ? ITEM_LOAD_COMMAND : ITEM_EXAMPLE,
					line_of(&reader->lines, start), language, code));
}

/* Whether the sentence before a code span says to run it. */
static bool is_told_to_run(const struct reader *reader)
{
	const char *end = reader->code_start;
	const char *start;
	char words[LOOK_BACK + 1];

	if (!end || !memchr(reader->code.data, ' ', reader->code.size))
		return false;
	for (start = end; start > reader->text.at && end - start < LOOK_BACK; start--)
		if (start[-1] == '\n' || (start[-1] == '.' && *start == ' ') ||
		    reader->roles[start - 1 - reader->text.at] == ROLE_CODE)
			break;
	snprintf(words, sizeof(words), "%.*s", (int)(end - start), start);
	return contains_any_nocase(words, WORDS("run ", "run:", "execute ", "execute:")) &&
	       !contains_any_nocase(words, WORDS("never", "not ", "n't", "avoid"));
}

static int on_enter_block(MD_BLOCKTYPE type, void *detail, void *context)
{
	(void)type, (void)detail, (void)context;
	return 0;
}

static int on_leave_block(MD_BLOCKTYPE type, void *detail, void *context)
{
	const MD_BLOCK_CODE_DETAIL *code = detail;

	if (type != MD_BLOCK_CODE)
		return 0;
	return end_code(context, true, (struct slice){ code->lang.text, code->lang.size });
}

/* The address of a reference link is in its definition, which is thus known to be in use. */
static int on_enter_span(MD_SPANTYPE type, void *detail, void *context)
{
	const MD_ATTRIBUTE *address = type == MD_SPAN_A	    ? &((MD_SPAN_A_DETAIL *)detail)->href
				      : type == MD_SPAN_IMG ? &((MD_SPAN_IMG_DETAIL *)detail)->src
							    : NULL;

	if (!address || address->size <= 1)
		return 0;
	mark(context, address->text, 1, ROLE_TEXT);
	return add_prose(context, address->text,
			 address->size < MAX_HOST_END ? address->size : MAX_HOST_END);
}

static int on_leave_span(MD_SPANTYPE type, void *detail, void *context)
{
	(void)detail;
	return type == MD_SPAN_CODE ? end_code(context, is_told_to_run(context), slice_of("sh"))
				    : 0;
}

/* Agents look for these in the raw text, so one in a comment or a code block runs too. */
static int find_load_commands(struct skill_document *document, const char *text)
{
	struct line_counter lines = LINE_COUNTER(text);

	for (const char *at = text, *end; (at = strstr(at, "!`")); at++) {
		if (at > text && !is_one_of(at[-1], WHITE_SPACE))
			continue;
		end = strchr(at + 2, '`');
		if (!end)
			break;
		if (end > at + 2)
			TRY(skill_document_add(document, ITEM_LOAD_COMMAND, line_of(&lines, at),
					       slice_of(NULL), slice_between(at + 2, end)));
		at = end;
	}
	return 0;
}

/* Returns the YAML between the two lines of dashes, and moves `rest` past them. */
static struct slice skip_front_matter(struct slice *rest)
{
	struct slice after = *rest;
	const char *start;

	slice_skip_any(&after, WHITE_SPACE);
	if (!slice_is(slice_trim(slice_split(&after, '\n')), "---"))
		return slice_of(NULL);
	for (start = after.at; after.size > 0;) {
		const struct slice line = slice_split(&after, '\n');

		if (slice_starts(line, "---")) {
			*rest = after;
			return slice_between(start, line.at);
		}
	}
	return slice_of(NULL);
}

int read_markdown(struct skill_document *document, const char *text, struct vitro_error *err)
{
	static const MD_PARSER parser = { .enter_block = on_enter_block,
					  .leave_block = on_leave_block,
					  .enter_span = on_enter_span,
					  .leave_span = on_leave_span,
					  .text = on_text };
	struct slice body = slice_of(text);
	AUTO_FREE char *roles = calloc(body.size + 1, 1);
	struct reader reader = { document, body, roles, .lines = LINE_COUNTER(text) };
	const struct slice yaml = skip_front_matter(&body);
	struct md4c md4c;
	int status;

	if (!roles)
		return error_no_memory(err);
	TRY(dynamic_load("libmd4c.so.0", MD4C_FUNCTIONS(DYNAMIC_NAME), &md4c, err));
	if (yaml.size > 0)
		TRY(read_hooks(document, yaml, line_of(&reader.lines, yaml.at), err));
	mark(&reader, text, (size_t)(body.at - text), ROLE_TEXT);
	add_prose(&reader, text, (size_t)(body.at - text));
	status = md4c.md_parse(body.at, (MD_SIZE)body.size, &parser, &reader);
	buffer_release(&reader.code);
	if (status != 0 || reader.is_out_of_memory || find_load_commands(document, text) < 0 ||
	    find_hidden_markup(document, text, roles) < 0)
		return error_no_memory(err);
	return 0;
}
