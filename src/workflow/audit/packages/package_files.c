#include "workflow/audit/packages/package_files.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/packages/package_records.h"

#define MAX_BYTES (64U << 20)
/* Limits the total size of the paths built from file lists. Files past it belong to no package. */
#define MAX_JOINED_BYTES (128U << 20)
#define MAX_NPM_DEPTH 64

struct marking;

/* Marks the file named by one line of the file list at `list`. */
typedef int line_marker(struct marking *marking, const char *list, char *line);

struct marking {
	struct changes *changes;
	const json_t *apk_names;
	line_marker *mark_line;
	struct strlist lists;
	struct buffer apk_directory;
	bool apk_is_wanted;
	size_t joined;
};

static void marking_release(struct marking *marking)
{
	strlist_release(&marking->lists);
	buffer_release(&marking->apk_directory);
}

static size_t parent_size(const char *path, size_t size)
{
	const char *slash = memrchr(path, '/', size);

	return slash ? (size_t)(slash - path) : 0;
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

static void mark_with_directories(const struct changes *changes, struct file_change *change)
{
	while (change && !change->is_packaged) {
		const char *path = change->path;

		change->is_packaged = true;
		change = change_set_find(&changes->set, path, parent_size(path, strlen(path)));
		if (change && change->kind != CHANGE_ADDED)
			return;
	}
}

/* `path` is relative to the directory named by the first `size` bytes of `base`. */
static int mark(const struct changes *changes, const char *base, size_t size, const char *path)
{
	AUTO_FREE char *joined = format_text("%.*s/%s", (int)size, base, path);
	AUTO_FREE char *clean = joined ? path_clean("/", joined) : NULL;
	struct file_change *change;

	if (!clean)
		return -1;
	change = nearest_change(changes, clean);
	if (change && (change->kind == CHANGE_DELETED || strcmp(change->path, clean) == 0))
		mark_with_directories(changes, change);
	return 0;
}

/* If /bin and /lib are symbolic links, a package's files end up under /usr. */
static int mark_in_root(const struct changes *changes, const char *list, const char *database,
			const char *path)
{
	const char *below = strstr(list, database);
	const size_t root = below ? (size_t)(below - list) : 0;
	AUTO_FREE char *merged = format_text("usr/%s", path);

	TRY(mark(changes, list, root, path));
	if (!matches_any_nocase(path + (*path == '/'), "bin/* sbin/* lib*/*"))
		return 0;
	return merged ? mark(changes, list, root, merged) : -1;
}

static int mark_dpkg_line(struct marking *marking, const char *list, char *line)
{
	return mark_in_root(marking->changes, list, "/var/lib/dpkg/", line);
}

static int mark_apk_line(struct marking *marking, const char *list, char *line)
{
	AUTO_FREE char *path = NULL;

	if (starts_with(line, "P:") || starts_with(line, "F:"))
		buffer_resize(&marking->apk_directory, 0);
	if (starts_with(line, "P:"))
		marking->apk_is_wanted = json_object_get(marking->apk_names, line + 2) != NULL;
	if (starts_with(line, "F:"))
		TRY(buffer_append(&marking->apk_directory, line + 2, strlen(line + 2)));
	if (!marking->apk_is_wanted || (!starts_with(line, "F:") && !starts_with(line, "R:")))
		return 0;
	path = format_text("%s/%s", buffer_text(&marking->apk_directory),
			   *line == 'R' ? line + 2 : "");
	return path ? mark_in_root(marking->changes, list, "/lib/apk/", path) : -1;
}

/* A line is PATH,HASH,SIZE. A path that contains a comma is quoted. */
static int mark_pip_line(struct marking *marking, const char *list, char *line)
{
	char *path = line + (*line == '"');

	*strchrnul(path, *line == '"' ? '"' : ',') = '\0';
	return mark(marking->changes, list,
		    *path == '/' ? 0 : parent_size(list, parent_size(list, strlen(list))), path);
}

/* `line` is the target of the symbolic link. */
static int mark_link(struct marking *marking, const char *link, char *line)
{
	AUTO_FREE char *directory = strndup(link, parent_size(link, strlen(link)) + 1);
	AUTO_FREE char *target = directory ? path_clean(directory, line) : NULL;

	if (!target)
		return -1;
	if (strstr(target, "/node_modules/") && is_packaged(marking->changes, target))
		return mark(marking->changes, "", 0, link);
	return 0;
}

static int mark_list(void *context, const struct content *content)
{
	struct marking *marking = context;
	AUTO_FREE char *text = strdup(buffer_text(&content->bytes));
	const char *list = marking->lists.items[content->index];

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

int mark_system_files(struct changes *changes, const json_t *apk_names, struct vitro_error *err)
{
	AUTO(marking_release)
	struct marking marking = { .changes = changes, .apk_names = apk_names };

	TRY(mark_listed(&marking, is_dpkg_list, S_IFREG, mark_dpkg_line, err));
	return mark_listed(&marking, is_apk_list, S_IFREG, mark_apk_line, err);
}

/* A package's directory is the one or two path components after node_modules. */
static int is_in_npm_package(const char *path, const json_t *npm_records)
{
	AUTO_BUFFER struct buffer record = { 0 };
	int depth = 0;

	for (const char *at = path; depth++ < MAX_NPM_DEPTH && (at = strstr(at, NODE_MODULES));) {
		const char *name = at + strlen(NODE_MODULES);

		at = strchrnul(name, '/');
		if (*name == '@' && *at)
			at = strchrnul(at + 1, '/');
		buffer_resize(&record, 0);
		TRY(buffer_printf(&record, "%.*s/package.json", (int)(at - path), path));
		if (json_object_get(npm_records, record.data))
			return 1;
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

/* The files that venv, virtualenv and uv create in a new environment, indexed by depth. */
static const char *const venv_files[] = {
	"pyvenv.cfg .gitignore cachedir.tag .lock lib64 include",
	("bin/python bin/python3 bin/python3.[0-9] bin/python3.[0-9][0-9] bin/activate "
	 "bin/activate.* bin/activate_this.py bin/deactivate.bat bin/pydoc.bat include/python3*"),
	"lib/python3*/site-packages",
	"lib/python3*/site-packages/_virtualenv.p[yt]*",
};

/* The directory must be new, or a pyvenv.cfg in /usr would excuse replacing its Python. */
static int is_venv_file(const struct change_set *set, const char *path)
{
	size_t size = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(venv_files) && (size = parent_size(path, size)); i++) {
		const struct file_change *top = change_set_find(set, path, size);
		AUTO_FREE char *mark = NULL;

		if (!top || top->kind != CHANGE_ADDED)
			return 0;
		if (!matches_any_nocase(path + size + 1, venv_files[i]))
			continue;
		mark = format_text("%s/pyvenv.cfg", top->path);
		return mark ? change_set_find(set, mark, strlen(mark)) != NULL : -1;
	}
	return 0;
}

static int mark_venvs(const struct changes *changes)
{
	const struct change_set *set = &changes->set;
	bool has_venv = false;

	for (size_t i = 0; i < set->count && !has_venv; i++)
		has_venv = ends_with(set->items[i].path, "/pyvenv.cfg");
	for (size_t i = 0; i < set->count && has_venv; i++) {
		int is_in_venv;

		TRY(is_in_venv = is_venv_file(set, set->items[i].path));
		if (is_in_venv)
			mark_with_directories(changes, &set->items[i]);
	}
	return 0;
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

int mark_language_files(struct changes *changes, const json_t *npm_records, struct vitro_error *err)
{
	AUTO(marking_release) struct marking marking = { .changes = changes };

	TRY(mark_listed(&marking, is_pip_list, S_IFREG, mark_pip_line, err));
	TRY(mark_removed_by_pip(&marking, err));
	if (mark_venvs(changes) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < changes->set.count; i++) {
		struct file_change *change = &changes->set.items[i];
		const int is_npm_file = is_in_npm_package(change->path, npm_records);

		if (is_npm_file < 0)
			return error_no_memory(err);
		if (is_npm_file || is_python_housekeeping(changes, change))
			mark_with_directories(changes, change);
	}
	if (json_object_size(npm_records) == 0)
		return 0;
	return mark_listed(&marking, is_npm_link, S_IFLNK, mark_link, err);
}
