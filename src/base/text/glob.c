#include "base/text/glob.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text/ascii.h"

size_t glob_fixed_length(const char *glob)
{
	return (size_t)((const char *)memrchr(glob, '/', strcspn(glob, "*?[\\")) - glob) + 1;
}

const char *glob_next_name(const char *path)
{
	path += strcspn(path, "/");
	return path + (*path == '/');
}

static bool is_any_directories(const char *pattern)
{
	return starts_with(pattern, "**") && (!pattern[2] || pattern[2] == '/');
}

unsigned glob_depth(const char *pattern)
{
	unsigned depth = 0;

	for (; *pattern; pattern = glob_next_name(pattern), depth++)
		if (is_any_directories(pattern))
			return UINT_MAX;
	return depth;
}

bool glob_name_matches(const char *pattern, const char *path)
{
	char wanted[PATH_MAX], name[NAME_MAX + 1];

	snprintf(wanted, sizeof(wanted), "%.*s", (int)strcspn(pattern, "/"), pattern);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(path, "/"), path);
	return *pattern && fnmatch(wanted, name, 0) == 0;
}

/* Only the last ** backtracks, so the cost is at most the product of the two lengths. */
static bool match(const char *pattern, const char *path, bool is_dockerignore)
{
	const char *after_any = NULL, *taken_to = NULL;

	while (*path) {
		if (is_dockerignore && !*pattern)
			return true;
		if (is_dockerignore && starts_with(pattern, "**")) {
			after_any = pattern;
			taken_to = path;
		}
		if (is_any_directories(pattern)) {
			pattern = after_any = glob_next_name(pattern);
			taken_to = path;
		} else if (glob_name_matches(pattern, path)) {
			pattern = glob_next_name(pattern);
			path = glob_next_name(path);
		} else if (after_any) {
			pattern = after_any;
			path = taken_to = glob_next_name(taken_to);
		} else {
			return false;
		}
	}
	return !*pattern;
}

bool glob_matches(const char *pattern, const char *path)
{
	return match(pattern, path, false);
}

bool glob_matches_dockerignore(const char *pattern, const char *path)
{
	return match(pattern, path, true);
}

bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fnmatch(patterns[i], text, 0) == 0)
			return true;
	return false;
}

static bool may_match(char wanted, char letter)
{
	return ascii_lower(wanted) == ascii_lower(letter) || (unsigned char)wanted >= 0x80 ||
	       wanted == '*' || wanted == '?' || (wanted >= '[' && wanted <= ']');
}

bool matches_any_nocase(const char *text, const char *patterns)
{
	const char *last = *text ? text + strlen(text) - 1 : text;

	while (*patterns) {
		const size_t size = (size_t)(strchrnul(patterns, ' ') - patterns);
		char pattern[64];

		/* The two ends rule out most patterns, at a small part of the cost of fnmatch(). */
		if (size > 0 && may_match(*patterns, *text) &&
		    may_match(patterns[size - 1], *last)) {
			snprintf(pattern, sizeof(pattern), "%.*s", (int)size, patterns);
			if (fnmatch(pattern, text, FNM_CASEFOLD) == 0)
				return true;
		}
		patterns += size + (patterns[size] == ' ');
	}
	return false;
}
