#include "workflow/build/dockerignore.h"

#include <string.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/build/detect/project.h"

#define BLANKS " \t"

static int add_pattern(char *line, struct strlist *patterns)
{
	const bool is_exception = line[0] == '!';
	char *start = line + is_exception + strspn(line + is_exception, BLANKS);
	AUTO_FREE char *clean = NULL;

	for (char *end = strchr(start, '\0'); end > start && strchr(BLANKS, end[-1]);)
		*--end = '\0';
	clean = path_clean("/", start);
	if (!clean)
		return -1;
	if (!clean[1])
		return 0;
	return strlist_take(patterns, format_text("%s%s", is_exception ? "!" : "", clean + 1));
}

int ignore_parse(char *text, struct strlist *patterns, struct vitro_error *err)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		if (line[0] != '#' && add_pattern(line + strspn(line, BLANKS), patterns) < 0)
			return error_no_memory(err);
		if (patterns->count > IGNORE_MAX_PATTERNS)
			return error_set(err, VITRO_E_TOO_LARGE,
					 IGNORE_FILE " has more than %u patterns",
					 IGNORE_MAX_PATTERNS);
	}
	return 0;
}

int ignore_load(int dir, struct strlist *patterns, struct vitro_error *err)
{
	const struct project project = { .dir = dir };
	AUTO_BUFFER struct buffer text = { 0 };

	if (!project_has(&project, IGNORE_FILE))
		return 0;
	TRY(project_read(&project, IGNORE_FILE, &text, err));
	return ignore_parse(text.data, patterns, err);
}

bool is_ignored(const struct strlist *patterns, const char *path)
{
	for (size_t i = patterns->count; i-- > 0;) {
		const bool is_exception = patterns->items[i][0] == '!';

		if (glob_matches_dockerignore(patterns->items[i] + is_exception, path))
			return !is_exception;
	}
	return false;
}

static bool can_match_below(const char *pattern, const char *path)
{
	for (; *pattern && *path; pattern = glob_next_name(pattern), path = glob_next_name(path)) {
		if (starts_with(pattern, "**"))
			return true;
		if (!glob_name_matches(pattern, path))
			return false;
	}
	return *pattern;
}

bool may_hold_exception(const struct strlist *patterns, const char *path)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (patterns->items[i][0] == '!' && can_match_below(patterns->items[i] + 1, path))
			return true;
	return false;
}

bool is_explicitly_included(const struct strlist *patterns, const char *path)
{
	for (size_t i = 0; i < patterns->count; i++) {
		const char *pattern = patterns->items[i] + 1, *name = path_last_name(pattern);

		if (patterns->items[i][0] == '!' && name[strspn(name, "*")] &&
		    glob_matches(pattern, path))
			return true;
	}
	return false;
}

int ignore_write_path(struct buffer *text, const char *path)
{
	TRY(buffer_printf(text, "/"));
	for (; *path; path++) {
		if (strchr("\r\n", *path))
			TRY(buffer_printf(text, "?"));
		else
			TRY(buffer_printf(text, strchr("*?[\\", *path) ? "\\%c" : "%c", *path));
	}
	return buffer_printf(text, "\n");
}
