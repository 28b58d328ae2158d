#include "workflow/audit/packages/package_files.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/packages/package_records.h"
#include "json/members.h"

#define MAX_BYTES (64U << 20)
/* Limits the total size of the paths built from file lists. Files past it belong to no package. */
#define MAX_JOINED_BYTES (128U << 20)
#define MAX_NPM_DEPTH 64

struct marking;

/* Marks the file named by one line of the file list at `list`. */
typedef int line_marker(struct marking *marking, const char *list, char *line);

struct marking {
	struct changes *changes;
	const json_t *new_records;
	line_marker *mark_line;
	struct strlist lists;
	struct buffer apk_directory;
	const json_t *package; /* whose files are being marked; may be NULL */
	bool is_new_list;      /* a Python package that was not there before */
	size_t joined;
};

static void marking_release(struct marking *marking)
{
	strlist_release(&marking->lists);
	buffer_release(&marking->apk_directory);
}

static struct file_change *nearest_change(const struct changes *changes, const char *path)
{
	struct file_change *change = NULL;

	for (size_t size = strlen(path); size > 0 && !change; size = parent_size(path, size))
		change = change_set_find(&changes->set, path, size);
	return change;
}

bool is_packaged(const struct changes *changes, const char *path)
{
	const struct file_change *change = nearest_change(changes, path);

	return change && change->is_packaged;
}

void mark_with_directories(const struct changes *changes, struct file_change *change,
			   const json_t *package)
{
	if (change && !change->package)
		change->package = package;
	while (change && !change->is_packaged) {
		const char *path = change->path;

		change->is_packaged = true;
		change = change_set_find(&changes->set, path, parent_size(path, strlen(path)));
		if (change && change->kind != CHANGE_ADDED)
			return;
	}
}

/* Whether a directory above the file is named for the package, as in site-packages/requests. */
static bool is_in_directory_of(const char *path, const json_t *package)
{
	char directory[NAME_MAX + 16];

	snprintf(directory, sizeof(directory), "-packages/%s/", text_at(package, "name"));
	for (char *dash = directory + 1; (dash = strchr(dash, '-'));)
		*dash = '_';
	return strcasestr(path, directory);
}

/* pip lets one package overwrite the files of another without a word. */
static void note_replacement(const struct marking *marking, struct file_change *change)
{
	const json_t *first = change->package;

	if (!marking->is_new_list || !S_ISREG(change->after.mode) || first == marking->package)
		return;
	if (!change->is_packaged) {
		change->replaces_other_package = change->kind == CHANGE_MODIFIED;
	} else if (change->kind == CHANGE_ADDED && member_equals(first, "manager", "pip")) {
		if (is_in_directory_of(change->path, first))
			change->package = marking->package;
		change->replaces_other_package = is_in_directory_of(change->path, first) ||
						 is_in_directory_of(change->path, marking->package);
	}
}

/* `path` is relative to the directory named by the first `size` bytes of `base`. */
static int mark(const struct marking *marking, const char *base, size_t size, const char *path)
{
	AUTO_FREE char *joined = format_text("%.*s/%s", (int)size, base, path);
	AUTO_FREE char *clean = joined ? path_clean("/", joined) : NULL;
	struct file_change *change;

	if (!clean)
		return -1;
	change = nearest_change(marking->changes, clean);
	if (!change || (change->kind != CHANGE_DELETED && strcmp(change->path, clean) != 0))
		return 0;
	note_replacement(marking, change);
	mark_with_directories(marking->changes, change, marking->package);
	return 0;
}

/* If /bin and /lib are symbolic links, a package's files end up under /usr. */
static int mark_in_root(const struct marking *marking, const char *list, const char *database,
			const char *path)
{
	const char *below = strstr(list, database);
	const size_t root = below ? (size_t)(below - list) : 0;
	AUTO_FREE char *merged = format_text("usr/%s", path);

	TRY(mark(marking, list, root, path));
	if (!matches_any_nocase(path + (*path == '/'), "bin/* sbin/* lib*/*"))
		return 0;
	return merged ? mark(marking, list, root, merged) : -1;
}

static int mark_dpkg_line(struct marking *marking, const char *list, char *line)
{
	/* A configuration file has this name until its package is configured. */
	AUTO_FREE char *pending =
		starts_with(line, "/etc/") ? format_text("%s.dpkg-new", line) : NULL;

	if (pending)
		TRY(mark_in_root(marking, list, "/var/lib/dpkg/", pending));
	return mark_in_root(marking, list, "/var/lib/dpkg/", line);
}

static int mark_apk_line(struct marking *marking, const char *list, char *line)
{
	AUTO_FREE char *path = NULL;

	if (starts_with(line, "P:") || starts_with(line, "F:"))
		buffer_resize(&marking->apk_directory, 0);
	if (starts_with(line, "P:"))
		marking->package = json_object_get(marking->changes->packages, line + 2);
	if (starts_with(line, "F:"))
		TRY(buffer_append(&marking->apk_directory, line + 2, strlen(line + 2)));
	if (!marking->package || (!starts_with(line, "F:") && !starts_with(line, "R:")))
		return 0;
	path = format_text("%s/%s", buffer_text(&marking->apk_directory),
			   *line == 'R' ? line + 2 : "");
	return path ? mark_in_root(marking, list, "/lib/apk/", path) : -1;
}

/* A line is PATH,HASH,SIZE. A path that contains a comma is quoted. */
static int mark_pip_line(struct marking *marking, const char *list, char *line)
{
	char *path = line + (*line == '"');

	*strchrnul(path, *line == '"' ? '"' : ',') = '\0';
	return mark(marking, list,
		    *path == '/' ? 0 : parent_size(list, parent_size(list, strlen(list))), path);
}

/* Returns the changed path that a symbolic link points to. */
static struct file_change *follow(const struct changes *changes, const char *link, const char *text)
{
	AUTO_FREE char *directory = strndup(link, parent_size(link, strlen(link)) + 1);
	AUTO_FREE char *target = directory ? path_clean(directory, text) : NULL;
	AUTO_FREE char *merged = target ? format_text("/usr%s", target) : NULL;
	struct file_change *change = merged ? nearest_change(changes, target) : NULL;

	if (merged && !change && matches_any_nocase(target, "/bin/* /sbin/* /lib*/*"))
		return change_set_find(&changes->set, merged, strlen(merged));
	return change;
}

/* In both, `line` is the text of the link. */
static int mark_npm_link(struct marking *marking, const char *link, char *line)
{
	const struct file_change *target = follow(marking->changes, link, line);

	if (!target || !target->is_packaged || !strstr(target->path, "/node_modules"))
		return 0;
	marking->package = target->package;
	return mark(marking, "", 0, link);
}

/* Maintainer scripts link to a package's files to offer an alternative or to enable a service. */
static int mark_system_link(struct marking *marking, const char *link, char *line)
{
	const struct file_change *target = follow(marking->changes, link, line);

	if (!target || !target->is_packaged || S_ISDIR(target->after.mode) ||
	    (!starts_with(link, "/etc/") && !starts_with(target->path, "/etc/")))
		return 0;
	marking->package = target->package;
	return mark(marking, "", 0, link);
}

/* A list is NAME.list or NAME:ARCHITECTURE.list for dpkg, and lies beside METADATA for pip. */
static int find_owner(struct marking *marking, const char *list)
{
	const struct changes *changes = marking->changes;
	const char *name = path_last_name(list);
	AUTO_FREE char *key = NULL;

	marking->package = NULL;
	marking->is_new_list = false;
	if (marking->mark_line == mark_pip_line)
		key = format_text("%.*sMETADATA", (int)(name - list), list);
	else if (marking->mark_line == mark_dpkg_line)
		key = strndup(name, strchr(name, ':') ? strcspn(name, ":")
						      : strlen(name) - strlen(".list"));
	else
		return 0;
	if (!key)
		return -1;
	marking->package = json_object_get(changes->packages, key);
	marking->is_new_list = json_object_get(marking->new_records, key) != NULL;
	return 0;
}

static int mark_list(void *context, const struct content *content)
{
	struct marking *marking = context;
	AUTO_FREE char *text = strdup(buffer_text(&content->bytes));
	const char *list = marking->lists.items[content->index];

	TRY(find_owner(marking, list));
	for (char *rest = text, *line;
	     marking->joined < MAX_JOINED_BYTES && (line = strsep(&rest, "\r\n"));) {
		if (!*line || strlen(line) >= PATH_MAX)
			continue;
		marking->joined += strlen(list) + marking->apk_directory.size + strlen(line);
		TRY(marking->mark_line(marking, list, line));
	}
	return text ? 0 : -1;
}

static int read_lists(struct marking *marking, enum moment moment, struct vitro_error *err)
{
	const struct content_request request = { marking->lists, false, CONTENT_MAX_SIZE,
						 MAX_BYTES };

	return changes_read(marking->changes, moment,
			    &(struct contents_query){ request, mark_list, marking }, err);
}

/*
 * Reads the old and new contents of each changed file of this `type` whose path satisfies
 * `is_list`.
 */
static int mark_listed(struct marking *marking, bool (*is_list)(const char *path), uint32_t type,
		       line_marker *mark_line, struct vitro_error *err)
{
	const struct change_set *set = &marking->changes->set;

	marking->mark_line = mark_line;
	for (enum moment moment = 0; moment < MOMENT_COUNT; moment++) {
		strlist_release(&marking->lists);
		for (size_t i = 0; i < set->count && marking->lists.count < PACKAGES_MAX; i++)
			if ((change_state(&set->items[i], moment)->mode & S_IFMT) == type &&
			    is_list(set->items[i].path) &&
			    strlist_add(&marking->lists, set->items[i].path) < 0)
				return error_no_memory(err);
		TRY(read_lists(marking, moment, err));
	}
	return 0;
}

static bool is_dpkg_list(const char *path)
{
	return ends_with(path, ".list") && strstr(path, "/dpkg/info/");
}

static bool is_apk_list(const char *path)
{
	return package_record_manager(path) == MANAGER_APK;
}

static bool is_pip_list(const char *path)
{
	return ends_with(path, ".dist-info/RECORD");
}

static bool is_npm_link(const char *path)
{
	return strstr(path, "/bin/") || strstr(path, "/.bin/") || strstr(path, "/man/");
}

/* An upgrade that keeps the names of the files changes only their checksums, and not their list. */
static int mark_upgraded_by_dpkg(struct marking *marking, struct vitro_error *err)
{
	const struct change_set *set = &marking->changes->set;

	strlist_release(&marking->lists);
	marking->mark_line = mark_dpkg_line;
	for (size_t i = 0; i < set->count && marking->lists.count < PACKAGES_MAX; i++) {
		const char *path = set->items[i].path;

		if (set->items[i].kind == CHANGE_MODIFIED && ends_with(path, ".md5sums") &&
		    strstr(path, "/dpkg/info/") &&
		    strlist_take(&marking->lists,
				 format_text("%.*s.list", (int)(strrchr(path, '.') - path), path)) <
			    0)
			return error_no_memory(err);
	}
	return read_lists(marking, MOMENT_AFTER, err);
}

static bool is_in_etc(const char *path)
{
	return starts_with(path, "/etc/");
}

static bool is_outside_etc(const char *path)
{
	return !is_in_etc(path);
}

static bool has_package_of(const struct changes *changes, const char *manager)
{
	const char *key;
	json_t *package;

	json_object_foreach (changes->packages, key, package)
		if (member_equals(package, "manager", manager))
			return true;
	return false;
}

int mark_system_files(struct changes *changes, struct vitro_error *err)
{
	AUTO(marking_release) struct marking marking = { .changes = changes };

	TRY(mark_listed(&marking, is_dpkg_list, S_IFREG, mark_dpkg_line, err));
	TRY(mark_upgraded_by_dpkg(&marking, err));
	TRY(mark_listed(&marking, is_apk_list, S_IFREG, mark_apk_line, err));
	if (!has_package_of(changes, "dpkg") && !has_package_of(changes, "apk"))
		return 0;
	/* /usr/bin/editor leads to its package through /etc/alternatives/editor. */
	TRY(mark_listed(&marking, is_in_etc, S_IFLNK, mark_system_link, err));
	return mark_listed(&marking, is_outside_etc, S_IFLNK, mark_system_link, err);
}

/* Finds the innermost package. Its directory is the one or two names after node_modules. */
static int find_npm_package(const struct changes *changes, const char *path, const json_t **package)
{
	AUTO_BUFFER struct buffer record = { 0 };
	int depth = 0;

	*package = NULL;
	for (const char *at = path; depth++ < MAX_NPM_DEPTH && (at = strstr(at, NODE_MODULES));) {
		const char *name = at + strlen(NODE_MODULES);

		at = strchrnul(name, '/');
		if (*name == '@' && *at)
			at = strchrnul(at + 1, '/');
		buffer_resize(&record, 0);
		TRY(buffer_printf(&record, "%.*s/package.json", (int)(at - path), path));
		if (json_object_get(changes->packages, record.data))
			*package = json_object_get(changes->packages, record.data);
	}
	return 0;
}

/* Python fills these caches when it first imports a module, and pip removes its records whole. */
static bool is_python_housekeeping(const struct changes *changes, const struct file_change *change)
{
	const char *cache = strstr(change->path, "/__pycache__");
	const struct file_change *directory =
		cache ? change_set_find(&changes->set, change->path, (size_t)(cache - change->path))
		      : NULL;

	return (directory && directory->is_packaged) ||
	       (change->kind == CHANGE_DELETED && ends_with(change->path, ".dist-info"));
}

/* If a package's directory was deleted, its RECORD lists the other files that were removed. */
static int mark_removed_by_pip(struct marking *marking, struct vitro_error *err)
{
	const struct change_set *set = &marking->changes->set;

	strlist_release(&marking->lists);
	marking->mark_line = mark_pip_line;
	for (size_t i = 0; i < set->count && marking->lists.count < PACKAGES_MAX; i++)
		if (set->items[i].kind == CHANGE_DELETED &&
		    ends_with(set->items[i].path, ".dist-info") &&
		    strlist_take(&marking->lists, format_text("%s/RECORD", set->items[i].path)) < 0)
			return error_no_memory(err);
	return read_lists(marking, MOMENT_BEFORE, err);
}

int mark_language_files(struct changes *changes, const json_t *new_records, struct vitro_error *err)
{
	AUTO(marking_release)
	struct marking marking = { .changes = changes, .new_records = new_records };

	TRY(mark_removed_by_pip(&marking, err));
	TRY(mark_listed(&marking, is_pip_list, S_IFREG, mark_pip_line, err));
	if (mark_venvs(changes) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < changes->set.count; i++) {
		struct file_change *change = &changes->set.items[i];
		const json_t *package;

		if (find_npm_package(changes, change->path, &package) < 0)
			return error_no_memory(err);
		if (package || is_python_housekeeping(changes, change))
			mark_with_directories(changes, change, package);
	}
	if (!has_package_of(changes, "npm"))
		return 0;
	return mark_listed(&marking, is_npm_link, S_IFLNK, mark_npm_link, err);
}
