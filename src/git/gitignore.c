#include "git/gitignore.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/utf8.h"
#include "fs/path.h"

struct gitignore_pattern {
	char *glob;
	bool is_exception;
	bool is_anchored;
	bool needs_directory;
};

void gitignore_release(struct gitignore *rules)
{
	while (rules->count > 0)
		free(rules->patterns[--rules->count].glob);
	free(take_pointer(&rules->patterns));
}

static bool drop_last(struct slice *line, char letter)
{
	const bool drops = line->size > 1 && line->at[line->size - 1] == letter &&
			   line->at[line->size - 2] != '\\';

	line->size -= drops;
	return drops;
}

static char *lower_case(char *text)
{
	for (char *at = text; *at; at++)
		*at = ascii_lower(*at);
	return text;
}

int gitignore_add(struct gitignore *rules, struct slice text)
{
	if (text.size > 0)
		text = slice_between(text.at + utf8_bom_size(text.at, text.size), slice_end(text));
	while (text.size > 0) {
		struct slice line = slice_split(&text, '\n');
		struct gitignore_pattern *pattern;

		if (line.size == 0 || *line.at == '#')
			continue;
		if (!(pattern = ARRAY_ADD(rules->patterns, rules->count)))
			return -1;
		rules->size += sizeof(*pattern) + line.size;
		drop_last(&line, '\r');
		while (drop_last(&line, ' '))
			continue;
		pattern->is_exception = slice_skip(&line, "!");
		pattern->needs_directory = drop_last(&line, '/');
		pattern->is_anchored = slice_find(line, "/");
		slice_skip(&line, "/");
		if (!(pattern->glob = strndup(line.at, line.size)))
			return -1;
		if (rules->ignores_case)
			lower_case(pattern->glob);
	}
	return 0;
}

enum gitignore_verdict gitignore_match(const struct gitignore *rules, const char *path,
				       bool is_directory)
{
	char lower[PATH_MAX];
	const char *name;

	if (rules->ignores_case) {
		snprintf(lower, sizeof(lower), "%s", path);
		path = lower_case(lower);
	}
	name = path_last_name(path);
	for (size_t i = rules->count; i-- > 0;) {
		const struct gitignore_pattern *pattern = &rules->patterns[i];

		if ((is_directory || !pattern->needs_directory) &&
		    (pattern->is_anchored ? glob_matches(pattern->glob, path)
					  : fnmatch(pattern->glob, name, 0) == 0))
			return pattern->is_exception ? GITIGNORE_KEPT : GITIGNORE_IGNORED;
	}
	return GITIGNORE_UNDECIDED;
}
