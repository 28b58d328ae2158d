#include "workflow/audit/collect/hardcoded_paths.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/collect/source_text.h"

#define LONGEST_PATH 512U
#define LOOK_BACK 256
#define PATH_ENDS WHITE_SPACE "\"'`<>|;:,()[]{}=&*?"

/* Where paths are made by tools, or are those of a container or of a CI machine. */
#define EXEMPT_FILES                                                                               \
	"*.lock *-lock.* npm-shrinkwrap.json *.map *.log *.patch *.diff dockerfile* *.dockerfile " \
	"containerfile* *compose*.y*ml *devcontainer.json .gitlab-ci.yml .gitignore"
#define PLACEHOLDERS "your* *user*name* user[-_]* my[-_]* myuser myname foo xx* example*"
#define PAGES "*.*htm* *.php *.js *.vue *.*sx"
/* People do run as these, so they pass for placeholders only in prose and in comments. */
#define LIKELY_PLACEHOLDERS "user user[0-9] you me name someone somebody"
#define SHARED_HOMES "linuxbrew shared public default"

struct root {
	const char *prefix; /* a name comes next, unless it is root's home */
	const char *advice; /* NULL for a home */
};

static const struct root roots[] = {
	{ "/home/", NULL },
	{ "/var/home/", NULL },
	{ "/Users/", NULL },
	{ "/mnt/c/Users/", NULL },
	{ "/root/", NULL },
	{ "C:/Users/", NULL },
	{ "C:\\Users\\", NULL },
	{ "C:\\\\Users\\\\", NULL },
	{ "/Volumes/", "take the directory from an argument or a variable" },
	{ "/run/media/", "take the directory from an argument or a variable" },
	{ "/var/folders/", "use $TMPDIR, or mktemp" },
	{ "/private/var/folders/", "use $TMPDIR, or mktemp" },
	{ "/run/user/", "use $XDG_RUNTIME_DIR" },
	{ "/opt/homebrew/", "find the program on PATH, or use $(brew --prefix)" },
};

struct search {
	const char *file;
	const char *text;
	bool is_prose;
	bool knows_other_prefixes; /* so Homebrew's is one of several that it tries */
	struct line_counter lines;
};

/* Whether a path starts at `at`, which is not so in an address, a longer path or a page's link. */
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

	/* A variable, a pattern or a template's mark is no name, and nor is a name in capitals. */
	if (size == 0 || *start == '.' || is_one_of(start[size], "$%{<*[") ||
	    (strspn(start, UPPER_CASE "_") == size && size > 1))
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)size, start);
	return fits_any(name, PLACEHOLDERS) || fits_any(name, PAGES) ||
	       fits_any(name, SHARED_HOMES) ||
	       ((search->is_prose || is_comment(search->lines.start)) &&
		fits_any(name, LIKELY_PLACEHOLDERS));
}

static size_t name_size(const char *name)
{
	size_t size = 0;

	while (size < LONGEST_PATH &&
	       (is_one_of(name[size], ALPHANUMERIC "._-") || (unsigned char)name[size] >= 0x80))
		size++;
	while (size > 1 && name[size - 1] == '.')
		size--;
	return size;
}

/* Returns where the part that belongs to one machine ends, or NULL if there is none at `at`. */
static const char *match(struct search *search, const struct root *root, const char *at)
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
	if (fits_any(file, "*.py"))
		return format_text("use os.path.expanduser(\"~%s\")", buffer_text(&below));
	if (fits_any(file, "*.js *.[cm]js *.ts"))
		return format_text("use path.join(os.homedir(), \"%s\")",
				   buffer_text(&below) + (below.size > 0));
	return format_text("use $HOME%s", buffer_text(&below));
}

/* Returns the size of the path. */
static int report(const struct search *search, const struct root *root, const char *at,
		  const char *rest, path_taker *take, void *context)
{
	AUTO_FREE char *suggestion = NULL;
	AUTO_FREE char *path = NULL;
	const char *end = rest;

	/* Outside Windows, a backslash starts an escape. */
	while (*end && end - at < LONGEST_PATH && !is_one_of(*end, PATH_ENDS) &&
	       (*end != '\\' || *at != '/'))
		end++;
	while (end > rest && is_one_of(end[-1], ".$\\"))
		end--;
	path = strndup(at, (size_t)(end - at));
	suggestion = root->advice ? strdup(root->advice)
				  : suggest_home(search->file, rest, (size_t)(end - rest));
	if (!path || !suggestion || take(context, search->lines.number, path, suggestion) < 0)
		return -1;
	return (int)(end - at);
}

int find_hardcoded_paths(const char *file, const char *text, path_taker *take, void *context)
{
	struct search search = {
		.file = file,
		.text = text,
		.is_prose = is_prose(file),
		.knows_other_prefixes = strstr(text, "/usr/local") || strstr(text, "linuxbrew"),
		.lines = LINE_COUNTER(text),
	};

	if (fits_any(path_last_name(file), EXEMPT_FILES) || fits_any(file, ".github/*"))
		return 0;
	for (const char *at = text; (at = strpbrk(at, "/C"));) {
		int size = 1;

		for (const struct root *root = roots; root < roots + ARRAY_SIZE(roots); root++) {
			const char *rest =
				at[1] == root->prefix[1] ? match(&search, root, at) : NULL;

			if (rest) {
				TRY(size = report(&search, root, at, rest, take, context));
				break;
			}
		}
		at += size;
	}
	return 0;
}
