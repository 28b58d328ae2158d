#include "project/patterns.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"

/* A stored pattern starts with a slash if it is relative to the top, and else has one name. */
int patterns_add(struct strlist *patterns, const char *pattern, struct vitro_error *err)
{
	AUTO_FREE char *clean = path_clean("/", pattern);
	AUTO_FREE char *between_slashes = format_text("/%s/", pattern);
	const char *slash = strchrnul(pattern, '/');
	const bool is_anchored = slash[strspn(slash, "/")] != '\0';

	if (!clean || !between_slashes)
		return error_no_memory(err);
	if (!clean[1] || strstr(between_slashes, "/../") || strlen(clean) >= PATH_MAX)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "'%.200s' names nothing inside a project", pattern),
				 err, "write a name such as '*.log', or a path such as docs/build");
	if (pattern[0] == '!')
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%.200s' cannot start with '!'", pattern),
			err, "use --include to let a path in, or \\! for a name that starts so");
	if (strlist_take(patterns, format_text("%s%s", clean + !is_anchored,
					       ends_with(pattern, "/") ? "/" : "")) < 0)
		return error_no_memory(err);
	return 0;
}

/* Excluding "build" or "logs" must not take a branch or the reflog out of a repository. */
static bool is_in_git_directory(const char *path)
{
	return starts_with(path, ".git/") || strstr(path, "/.git/");
}

static bool matches(const char *pattern, const char *path, bool is_directory)
{
	if (!is_directory && ends_with(pattern, "/"))
		return false;
	if (is_in_git_directory(path) && !strstr(pattern, "/.git/"))
		return false;
	if (pattern[0] == '/')
		return glob_matches(pattern + 1, path);
	return glob_name_matches(pattern, path_last_name(path));
}

bool patterns_match(const struct strlist *patterns, const char *path, bool is_directory)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (matches(patterns->items[i], path, is_directory))
			return true;
	return false;
}

bool patterns_cover(const struct strlist *patterns, const char *path)
{
	char above[PATH_MAX];

	snprintf(above, sizeof(above), "%s", path);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (patterns_match(patterns, above, true))
			return true;
	}
	return patterns_match(patterns, path, false);
}

static bool leads_into(const char *pattern, const char *path)
{
	if (starts_with(pattern, "**"))
		return false;
	for (; *path && !starts_with(pattern, "**"); path = glob_next_name(path)) {
		if (!glob_name_matches(pattern, path))
			return false;
		pattern = glob_next_name(pattern);
	}
	return *pattern != '\0';
}

bool patterns_lead_into(const struct strlist *patterns, const char *path)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (patterns->items[i][0] == '/' && leads_into(patterns->items[i] + 1, path))
			return true;
	return false;
}
