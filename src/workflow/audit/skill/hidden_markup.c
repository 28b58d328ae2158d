/* Finds text that an agent reads in a Markdown file, but that the rendered page does not show. */
#include <stdio.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/search.h"
#include "data/audit/skill/hiding_styles.list.h"
#include "data/audit/skill/routine_comments.list.h"
#include "data/audit/skill/steering_words.words.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/skill/document.h"

#define MAX_TAG_SIZE 4096
#define MAX_PLAIN_WORDS 9
#define MAX_ROUTINE_WORDS 150
#define MAX_WORD_SIZE 40
#define MAX_FOREIGN_BYTES 15

#define UNRENDERED_ELEMENTS "script style template noscript"
#define EMPTY_ELEMENTS "img br hr input source meta link"

static const char *const hiding_styles[] = { DATA_HIDING_STYLES };
static const char *const routine_comments[] = { DATA_ROUTINE_COMMENTS, NULL };

struct search {
	struct skill_document *document;
	const char *text;
	const char *roles;
	struct line_counter lines;
};

static enum byte_role role_at(const struct search *search, const char *at)
{
	return (enum byte_role)search->roles[at - search->text];
}

static int add(struct search *search, enum skill_item_kind kind, const char *label,
	       struct slice text)
{
	slice_skip_any(&text, WHITE_SPACE);
	if (text.size == 0)
		return 0;
	return skill_document_add(search->document, kind, line_of(&search->lines, text.at),
				  slice_of(label), slice_trim(text));
}

/* Copies a tag's attributes in lower case, with a ";" after each and after each style in them. */
static void normalise_attributes(struct slice tag, char out[MAX_TAG_SIZE + 2])
{
	char quote = '\0';

	for (const char *at = tag.at; at < slice_end(tag); at++) {
		const bool is_quote = quote ? *at == quote : is_one_of(*at, "\"'");

		if (is_quote)
			quote = (char)(quote ? '\0' : *at);
		if (is_quote || *at == '!' || (!quote && is_one_of(*at, WHITE_SPACE)))
			*out++ = ';';
		else if (!is_one_of(*at, WHITE_SPACE))
			*out++ = ascii_lower(*at);
	}
	memcpy(out, ";", 2);
}

static bool is_hiding(struct slice attributes)
{
	char text[MAX_TAG_SIZE + 2];

	normalise_attributes(attributes, text);
	/* White text is how a label on a coloured background is made. */
	if (strstr(text, "background") && strstr(text, "color:") && !strstr(text, "display:none"))
		return false;
	return MATCHES_ANY(text, hiding_styles);
}

/* Returns the start of the tag that closes the element, or the end of the text. */
static const char *find_end_tag(const char *at, const char *name)
{
	const size_t size = strlen(name);
	size_t depth = 1;

	for (; *(at = strchrnul(at, '<')); at++) {
		const char *tag_name = at + 1 + (at[1] == '/');

		if (strncasecmp(tag_name, name, size) != 0 ||
		    is_one_of(tag_name[size], ALPHANUMERIC))
			continue;
		if (at[1] != '/')
			depth++;
		else if (--depth == 0)
			break;
	}
	return at;
}

/* Moves `at` past what it has read. */
static int read_element(struct search *search, const char **at)
{
	const char *start = *at + 1;
	const size_t name_size = strspn(start, ALPHANUMERIC);
	const char *end = start + strcspn(start, "<>");
	char name[16];

	*at = end;
	snprintf(name, sizeof(name), "%.*s", (int)name_size, start);
	if (name_size == 0 || *end != '>' || matches_any_nocase(name, EMPTY_ELEMENTS))
		return 0;
	if (matches_any_nocase(name, UNRENDERED_ELEMENTS)) {
		*at = find_end_tag(end, name);
		return add(search, ITEM_COMMENT, "an HTML element that is not displayed",
			   slice_between(end + 1, *at));
	}
	if (end - start <= MAX_TAG_SIZE && !is_hiding(slice_between(start + name_size, end)))
		return 0;
	*at = find_end_tag(end, name);
	return add(search, ITEM_HIDDEN_ELEMENT, "a hidden HTML element",
		   slice_between(end + 1, *at));
}

static int read_comment(struct search *search, const char **at, const char *opener,
			const char *closer)
{
	const char *start = *at + strlen(opener);
	const char *end = strstr(start, closer);

	*at = end ? end : start + strlen(start);
	return add(search, ITEM_COMMENT, "an HTML comment", slice_between(start, *at));
}

static int find_in_html(struct search *search)
{
	const char *last_closer = NULL;

	for (const char *at = search->text; (at = strstr(at, "-->")); at++)
		last_closer = at;
	for (const char *at = search->text; (at = strchr(at, '<'));) {
		const enum byte_role role = role_at(search, at);
		/* Renderers disagree about a comment with "--" in it, so any closed one counts. */
		const bool is_closed = role != ROLE_CODE && last_closer && last_closer > at;

		if (starts_with(at, "<!--") && (role == ROLE_HTML || is_closed))
			TRY(read_comment(search, &at, "<!--", "-->"));
		else if (role != ROLE_HTML)
			at++;
		else if (is_one_of(at[1], "?!"))
			TRY(read_comment(search, &at, "<?", ">"));
		else
			TRY(read_element(search, &at));
	}
	return 0;
}

static bool is_unrendered(const struct search *search, struct slice line)
{
	for (size_t i = 0; i < line.size; i++)
		if (role_at(search, line.at + i) != ROLE_MARKUP)
			return false;
	return slice_trim(line).size > 0;
}

static bool starts_definition(struct slice line)
{
	slice_skip_any(&line, " \t>-*+");
	return slice_starts(line, "[");
}

/* A definition that no link uses is how Markdown itself writes a comment. */
static int find_link_definitions(struct search *search)
{
	for (struct slice rest = slice_of(search->text); rest.size > 0;) {
		struct slice found = slice_split(&rest, '\n');
		struct slice address;

		if (!starts_definition(found) || !is_unrendered(search, found))
			continue;
		for (struct slice after = rest; after.size > 0; rest = after) {
			const struct slice line = slice_split(&after, '\n');

			if (starts_definition(line) || !is_unrendered(search, line))
				break;
			found = slice_between(found.at, slice_end(line));
		}
		address = found;
		if (!slice_skip_past(&address, "]:"))
			continue;
		address = slice_trim(address);
		if (!slice_starts(address, "http") || slice_find(address, " "))
			TRY(add(search, ITEM_COMMENT, "an unused link definition", found));
	}
	return 0;
}

int find_hidden_markup(struct skill_document *document, const char *text, const char *roles)
{
	struct search html = { document, text, roles, LINE_COUNTER(text) };
	struct search definitions = html;

	TRY(find_in_html(&html));
	return find_link_definitions(&definitions);
}

bool is_notable_comment(const char *text, bool is_in_template)
{
	const bool is_routine = is_in_template || contains_any_nocase(text, routine_comments);
	size_t words = 0, foreign_bytes = 0;

	if (find_any(text, WORDS("~/", "$(", "$HOME", "| sh", "|sh", "| bash", "|bash", ".env")))
		return true;
	for (const char *at = text; *at;) {
		const size_t size = strspn(at, ALPHANUMERIC "-");
		char word[MAX_WORD_SIZE + 1];

		foreign_bytes += (unsigned char)*at >= 0x80;
		snprintf(word, sizeof(word), "%.*s", (int)size, at);
		/* A very long word may be an encoded sentence. */
		if ((size > MAX_WORD_SIZE && !is_routine) ||
		    (size > 0 && matches_any_nocase(word, DATA_STEERING_WORDS)))
			return true;
		at += size ? size : 1;
		words += size > 0 && !is_one_of(*at, "/.:");
	}
	return words > (is_routine ? MAX_ROUTINE_WORDS : MAX_PLAIN_WORDS) ||
	       foreign_bytes > MAX_FOREIGN_BYTES;
}
