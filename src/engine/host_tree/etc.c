#include "engine/host_tree/etc.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "data/engine/host_tree/etc_rules.list.h"
#include "data/engine/host_tree/stock_files.txt.h"
#include "engine/credentials.h"
#include "fs/path.h"
#include "fs/walk.h"

#define STOCK_MARK "==> "

/* What the image gets of a regular file that every user may read. */
enum treatment {
	SHIPPED,      /* the content that its package shipped */
	OMITTED,      /* nothing, also of a link or a directory */
	GENERATED,    /* all of it, since a program wrote it and nobody edits it */
	CERTIFICATES, /* its PEM certificates */
	LISTED,	      /* the lines that name an existing file */
	ESSENTIAL,    /* as SHIPPED, or if there is no package database, all but its credentials */
};

static const struct rule {
	const char *pattern;
	enum treatment treatment;
	const char *directory;
} rules[] = { DATA_ETC_RULES };

/* The files that a package's script copies from /usr, and so has no digest for. */
static const char *const templates[][2] = {
	{ "/etc/profile", "/usr/share/base-files/profile" },
	{ "/etc/inputrc", "/usr/share/readline/inputrc" },
};

static const struct rule *rule_for(const char *path)
{
	static const struct rule usual = { .treatment = SHIPPED };

	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++)
		if (strncmp(rule->pattern, path, strcspn(rule->pattern, "*?[")) == 0 &&
		    fnmatch(rule->pattern, path, 0) == 0)
			return rule;
	return &usual;
}

static int keep_certificates(struct slice rest, struct buffer *kept)
{
	bool is_inside = false;

	while (rest.size > 0) {
		const struct slice line = slice_split(&rest, '\n');

		if (slice_starts(line, "-----BEGIN "))
			is_inside = slice_find(line, " CERTIFICATE-----");
		if (is_inside)
			TRY(buffer_printf(kept, "%.*s\n", (int)line.size, line.at));
		is_inside &= !slice_starts(line, "-----END ");
	}
	return 0;
}

static int keep_listed(struct slice rest, const char *directory, struct buffer *kept)
{
	while (rest.size > 0) {
		const struct slice line = slice_split(&rest, '\n');
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s%.*s", directory, (int)line.size, line.at);
		if (path[0] == '/' && access(path, F_OK) == 0)
			TRY(buffer_printf(kept, "%.*s\n", (int)line.size, line.at));
	}
	return 0;
}

/* Returns 0 if the image gets nothing of the file. */
static int choose_content(const struct packages *packages, const struct rule *rule,
			  const char *path, struct buffer *kept)
{
	AUTO_BUFFER struct buffer all = { 0 };
	int found;

	if (rule->treatment == GENERATED)
		return read_public_file(AT_FDCWD, path, kept);
	if ((found = packages_read_shipped(packages, path, kept)) != 0)
		return found;
	if (rule->treatment == SHIPPED ||
	    (rule->treatment == ESSENTIAL && json_object_size(packages->digests) > 0))
		return 0;
	if ((found = read_public_file(AT_FDCWD, path, &all)) <= 0)
		return found;
	buffer_resize(kept, 0);
	if (rule->treatment == CERTIFICATES)
		TRY(keep_certificates(slice_of_buffer(&all), kept));
	else if (rule->treatment == LISTED)
		TRY(keep_listed(slice_of_buffer(&all), rule->directory, kept));
	else if (slice_find(slice_of_buffer(&all), "PRIVATE KEY-----"))
		return 0;
	else
		TRY(credentials_remove(buffer_text(&all), kept));
	return 1;
}

static int add_file(struct host_files *files, const struct packages *packages,
		    const struct rule *rule, const char *path, const struct stat *st)
{
	/* Python and fontconfig compare modification times with those in their caches. */
	const struct stat copy = { .st_mode = S_IFREG | 0644 | (st->st_mode & 0111),
				   .st_mtim = st->st_mtim };
	AUTO_BUFFER struct buffer content = { 0 };
	const int found = choose_content(packages, rule, path, &content);

	if (found <= 0 || slice_find(slice_of_buffer(&content), "PRIVATE KEY-----\n"))
		return found;
	return host_files_add(files, path, &copy, slice_of_buffer(&content));
}

/* Links are only listed: they depend on what else is added. */
static int add_files(struct host_files *files, const struct packages *packages,
		     struct strlist *links)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	if (walk_start(&walk, AT_FDCWD, "/etc/.") < 0)
		return is_inaccessible(errno) ? 0 : -1;
	while ((found = walk_next(&walk, &entry)) > 0) {
		const struct rule *rule;
		char path[PATH_MAX];

		errno = entry.cause;
		if (entry.event == WALK_UNREADABLE && !is_inaccessible(errno))
			return -1;
		if (entry.event != WALK_ENTRY)
			continue;
		if (snprintf(path, sizeof(path), "/etc/%s", entry.path) >= (int)sizeof(path) ||
		    !is_public_mode(entry.st.st_mode) ||
		    (rule = rule_for(path))->treatment == OMITTED)
			walk_skip(&walk);
		else if (S_ISREG(entry.st.st_mode))
			TRY(add_file(files, packages, rule, path, &entry.st));
		else if (S_ISLNK(entry.st.st_mode))
			TRY(strlist_add(links, path));
	}
	return found;
}

static bool is_in_image(const struct host_files *files, const char *path)
{
	return path_is_within(path, "/usr") ? access(path, F_OK) == 0
					    : host_files_find(files, path) != NULL;
}

/* Most links name their file outright, which is much quicker to check than to resolve them. */
static int add_link(struct host_files *files, const char *path, bool may_resolve)
{
	AUTO_FREE char *parent = path_clean(path, "..");
	AUTO_FREE char *named = NULL;
	char target[PATH_MAX] = "";
	char real[PATH_MAX];

	if (host_files_find(files, path) || readlink(path, target, sizeof(target) - 1) < 0)
		return 0;
	if (!parent || !(named = path_clean(parent, target)))
		return -1;
	if (is_in_image(files, named) ||
	    (may_resolve && realpath(path, real) && is_in_image(files, real)))
		return host_files_make(files, path, S_IFLNK | 0777, target);
	return 0;
}

static int add_links(struct host_files *files, const struct strlist *links, bool may_resolve)
{
	for (size_t i = 0; i < links->count; i++)
		TRY(add_link(files, links->items[i], may_resolve));
	return 0;
}

static int add_templates(struct host_files *files)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int found;

	for (size_t i = 0; i < ARRAY_SIZE(templates); i++) {
		TRY(found = read_public_file(AT_FDCWD, templates[i][1], &text));
		if (found)
			TRY(host_files_make(files, templates[i][0], S_IFREG | 0644, text.data));
	}
	return 0;
}

static int add_stock_file(struct host_files *files, struct slice name, struct slice content)
{
	const struct stat st = { .st_mode =
					 S_IFREG | (slice_is(name, "/etc/sudoers") ? 0440 : 0644) };
	AUTO_FREE char *pattern = strndup(name.at, name.size);
	AUTO(globfree) glob_t found = { 0 };

	if (!pattern || glob(pattern, GLOB_NOMAGIC, NULL, &found) == GLOB_NOSPACE)
		return -1;
	for (size_t i = 0; i < found.gl_pathc; i++)
		TRY(host_files_add(files, found.gl_pathv[i], &st, content));
	return 0;
}

static int add_stock_files(struct host_files *files)
{
	struct slice rest = slice_of(DATA_STOCK_FILES);

	while (slice_skip_past(&rest, STOCK_MARK)) {
		struct slice names = slice_split(&rest, '\n');

		while (names.size > 0)
			TRY(add_stock_file(files, slice_split(&names, ' '),
					   slice_before(rest, STOCK_MARK)));
	}
	return 0;
}

int etc_add(struct host_files *files, const struct packages *packages)
{
	AUTO_STRLIST struct strlist links = { 0 };

	TRY(add_files(files, packages, &links));
	TRY(add_links(files, &links, false));
	TRY(add_templates(files));
	TRY(add_stock_files(files));
	/* A link may lead to a stock file, to another link, or to a directory of links. */
	return add_links(files, &links, true);
}
