#include "workflow/audit/collect/hardcoded_paths.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/audit/hardcoded_path_exempt_files.words.h"
#include "data/audit/machine_specific_roots.list.h"
#include "fs/path.h"
#include "workflow/audit/collect/source_text.h"

#define MAX_PATH_LENGTH 512U
#define LOOK_BACK 256
#define PATH_ENDS WHITE_SPACE "\"'`<>|;:,()[]{}=&*?"

#define PLACEHOLDERS "your* *user*name* user[-_]* my[-_]* myuser myname foo xx* example*"
#define WEB_PAGES "*.*htm* *.php *.js *.vue *.*sx"
/* These can be real user names, so they count as placeholders only in prose and in comments. */
#define LIKELY_PLACEHOLDERS "user user[0-9] you me name someone somebody"
#define SHARED_HOMES "linuxbrew shared public default"

struct root {
	const char *prefix; /* followed by a name, except for /root/ */
	const char *advice; /* NULL for a home directory */
};

static const struct root roots[] = { DATA_MACHINE_SPECIFIC_ROOTS };

struct search {
	const char *file;
	const char *text;
	bool is_prose;
	bool knows_other_prefixes; /* Homebrew's is only one of the prefixes tried */
	struct line_counter lines;
};

/* Whether a path starts at `at`. It does not inside a URL, a longer path or an HTML link. */
static bool starts_a_path(const char *text, const char *at)
{
	const char *word = at;

	while (word > text && at - word < LOOK_BACK && !is_one_of(word[-1], WHITE_SPACE "\"'`(<"))
		word--;
	if (at - text >= 7 && starts_with(at - 7, "file://"))
		return true;
	if (at - word == 2 && word[0] == '-' && is_one_of(word[1], "IL"))
		return true;
	if (memmem(word, (size_t)(at - word), "://", 3) ||
	    (at - text >= 6 && starts_with(at - 6, "href=")))
		return false;
	return at == text || !is_one_of(at[-1], ALPHANUMERIC "_-./~})]$*%#^\\");
}

static bool is_placeholder(const struct search *search, const char *start, size_t size)
{
	char name[64];

	/* Variables, patterns, template fields and names in capitals are not real user names. */
	if (size == 0 || *start == '.' || is_one_of(start[size], "$%{<*[") ||
	    (strspn(start, UPPER_CASE "_") == size && size > 1))
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)size, start);
	return matches_any_nocase(name, PLACEHOLDERS) || matches_any_nocase(name, WEB_PAGES) ||
	       matches_any_nocase(name, SHARED_HOMES) ||
	       ((search->is_prose || is_comment(search->lines.start)) &&
		matches_any_nocase(name, LIKELY_PLACEHOLDERS));
}

static size_t name_size(const char *name)
{
	size_t size = 0;

	while (size < MAX_PATH_LENGTH &&
	       (is_one_of(name[size], ALPHANUMERIC "._-") || (unsigned char)name[size] >= 0x80))
		size++;
	while (size > 1 && name[size - 1] == '.')
		size--;
	return size;
}

/* Returns the end of the machine-specific part of the path at `at`, or NULL if it has none. */
static const char *match_root(struct search *search, const struct root *root, const char *at)
{
	const char *name;

	if (!starts_with(at, root->prefix) || !starts_a_path(search->text, at))
		return NULL;
	name = at + strlen(root->prefix);
	line_of(&search->lines, at);
	if (strcmp(root->prefix, "/root/") == 0)
		return search->is_prose || name_size(name) == 0 ? NULL : name - 1;
	if (strcmp(root->prefix, "/opt/homebrew/") == 0 &&
	    (search->is_prose || search->knows_other_prefixes))
		return NULL;
	return is_placeholder(search, name, name_size(name)) ? NULL : name + name_size(name);
}

static char *suggest_home(const char *file, const char *rest, size_t size)
{
	AUTO_BUFFER struct buffer below = { 0 };

	for (size_t i = 0; i < size; i++)
		if ((rest[i] != '\\' || rest[i + 1] != '\\') &&
		    buffer_append(&below, rest[i] == '\\' ? "/" : &rest[i], 1) < 0)
			return NULL;
	if (matches_any_nocase(file, "*.py"))
		return format_text("use os.path.expanduser(\"~%s\")", buffer_text(&below));
	if (matches_any_nocase(file, "*.js *.[cm]js *.ts"))
		return format_text("use path.join(os.homedir(), \"%s\")",
				   buffer_text(&below) + (below.size > 0));
	return format_text("use $HOME%s", buffer_text(&below));
}

/* Returns the length of the path, or -1. */
static int report_path(const struct search *search, const struct root *root, const char *at,
		       const char *rest, hardcoded_path_callback *callback, void *context)
{
	AUTO_FREE char *suggestion = NULL;
	AUTO_FREE char *path = NULL;
	const char *end = rest;

	/* Outside Windows, a backslash starts an escape. */
	while (*end && end - at < MAX_PATH_LENGTH && !is_one_of(*end, PATH_ENDS) &&
	       (*end != '\\' || *at != '/'))
		end++;
	while (end > rest && is_one_of(end[-1], ".$\\"))
		end--;
	path = strndup(at, (size_t)(end - at));
	suggestion = root->advice ? strdup(root->advice)
				  : suggest_home(search->file, rest, (size_t)(end - rest));
	if (!path || !suggestion || callback(context, search->lines.number, path, suggestion) < 0)
		return -1;
	return (int)(end - at);
}

int find_hardcoded_paths(const char *file, const char *text, hardcoded_path_callback *callback,
			 void *context)
{
	struct search search = {
		.file = file,
		.text = text,
		.is_prose = is_prose(file),
		.knows_other_prefixes = strstr(text, "/usr/local") || strstr(text, "linuxbrew"),
		.lines = LINE_COUNTER(text),
	};

	if (matches_any_nocase(path_last_name(file), DATA_HARDCODED_PATH_EXEMPT_FILES) ||
	    matches_any_nocase(file, ".github/*"))
		return 0;
	for (const char *at = text; (at = strpbrk(at, "/C"));) {
		int size = 1;

		for (const struct root *root = roots; root < roots + ARRAY_SIZE(roots); root++) {
			const char *rest =
				at[1] == root->prefix[1] ? match_root(&search, root, at) : NULL;

			if (rest) {
				TRY(size = report_path(&search, root, at, rest, callback, context));
				break;
			}
		}
		at += size;
	}
	return 0;
}
