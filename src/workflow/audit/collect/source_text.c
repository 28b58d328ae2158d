#include "workflow/audit/collect/source_text.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/audit/display_signs.list.h"
#include "fs/path.h"

#define MAX_INDENT 200

size_t line_of(struct line_counter *counter, const char *at)
{
	for (const char *end; (end = memchr(counter->seen, '\n', (size_t)(at - counter->seen)));) {
		counter->start = counter->seen = end + 1;
		counter->number++;
	}
	counter->seen = at;
	return counter->number;
}

bool is_prose(const char *file)
{
	return matches_any_nocase(
		path_last_name(file),
		"*.md *.markdown *.mdx *.rst *.adoc *.txt readme changelog news install");
}

bool is_comment(const char *line)
{
	for (int i = 0; i < MAX_INDENT && is_one_of(*line, " \t"); i++)
		line++;
	return (*line == '#' && line[1] != '!') || starts_with(line, "//") ||
	       starts_with(line, "/*") || starts_with(line, "* ");
}

const char *shell_of(const char *file, const char *text)
{
	char line[256];

	if (matches_any_nocase(file, "*.in *.j2 *.jinja *.tmpl *.tpl *.template *.erb"))
		return NULL;
	/* The script may be meant for either shell, and bash accepts the syntax of both. */
	if (!starts_with(text, "#!"))
		return matches_any_nocase(file, "*.sh *.bash") ? "bash" : NULL;
	snprintf(line, sizeof(line), "%.*s", (int)strcspn(text + 2, "\n"), text + 2);
	for (char *rest = line, *word; (word = strsep(&rest, " \t"));) {
		const char *name = path_last_name(word);

		if (!*word || *word == '-' || strchr(word, '=') ||
		    matches_any_nocase(name, "env busybox"))
			continue;
		if (strcmp(name, "bash") == 0)
			return "bash";
		return matches_any_nocase(name, "sh dash ash") ? "sh" : NULL;
	}
	return NULL;
}

/* Finds the first occurrence of `sign` as whole words outside a comment. */
static const char *find_in_code(const char *text, const char *sign)
{
	const size_t size = strlen(sign);
	struct line_counter lines = LINE_COUNTER(text);

	for (const char *at = text; (at = strstr(at, sign)); at += size) {
		line_of(&lines, at);
		if ((at == text || !is_one_of(at[-1], ALPHANUMERIC "_")) &&
		    !(is_one_of(sign[size - 1], ALPHANUMERIC) &&
		      is_one_of(at[size], ALPHANUMERIC "_")) &&
		    !is_comment(lines.start))
			return at;
	}
	return NULL;
}

const char *find_display_sign(const char *file, const char *text, size_t *line)
{
	static const char *const signs[] = { DATA_DISPLAY_SIGNS };
	struct line_counter lines = LINE_COUNTER(text);
	const char *first = NULL;
	const char *found = NULL;

	if (is_prose(file))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		const char *at = find_in_code(text, signs[i]);

		if (at && (!first || at < first)) {
			first = at;
			found = signs[i];
		}
	}
	*line = first ? line_of(&lines, first) : 0;
	return found;
}
