#include "workflow/audit/packages/package_scan.h"

#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "json/text.h"

#define MAX_BYTES (64U << 20)

/* The JSON objects are used as sets of paths. */
struct search {
	const struct changes *changes;
	/* A value is true if the record is known to exist and has not been read yet. */
	json_t *records[MOMENT_COUNT];
	struct package_scan *scan;
	enum moment moment; /* the one being read */
	struct strlist paths;
};

void package_scan_release(struct package_scan *scan)
{
	package_list_release(&scan->lists[MOMENT_BEFORE]);
	package_list_release(&scan->lists[MOMENT_AFTER]);
}

static void search_release(struct search *search)
{
	json_decref(search->records[MOMENT_BEFORE]);
	json_decref(search->records[MOMENT_AFTER]);
	strlist_release(&search->paths);
}

static int queue_record(struct search *search, enum moment moment, const char *path,
			bool must_exist)
{
	json_t *records = search->records[moment];

	if (package_record_manager(path) < 0 || (!must_exist && json_object_get(records, path)))
		return 0;
	return json_object_set_nocheck(records, path, json_boolean(must_exist));
}

/*
 * A deleted directory is listed without its contents, and npm installs a local directory as a
 * symbolic link.
 */
static int queue_directory_record(struct search *search, const struct file_change *change)
{
	const bool is_deleted = S_ISDIR(change->before.mode) && !S_ISDIR(change->after.mode);
	const bool is_link = S_ISLNK(change->after.mode);
	const char *name = is_deleted || is_link ? package_record_in_directory(change->path) : NULL;
	AUTO_FREE char *path = name ? format_text("%s/%s", change->path, name) : NULL;

	if (is_deleted &&
	    matches_any_nocase(
		    change->path,
		    "*/node_modules */node_modules/@* */site-packages */dist-packages") &&
	    !name &&
	    !change_list_find(&search->changes->set.before, change->path, strlen(change->path)))
		search->scan->lost_directory_count++;
	if (!name)
		return 0;
	if (!path || (is_deleted && queue_record(search, MOMENT_BEFORE, path, false) < 0))
		return -1;
	return is_link ? queue_record(search, MOMENT_AFTER, path, false) : 0;
}

static int find_records(struct search *search)
{
	const struct change_set *set = &search->changes->set;

	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *change = &set->items[i];

		if (S_ISREG(change->before.mode))
			TRY(queue_record(search, MOMENT_BEFORE, change->path, true));
		if (S_ISREG(change->after.mode))
			TRY(queue_record(search, MOMENT_AFTER, change->path, true));
		TRY(queue_directory_record(search, change));
	}
	/* These records were deleted along with a parent directory. */
	for (size_t i = 0; i < set->before.count; i++) {
		const struct change *first = &set->before.changes[i];

		if (first->kind == CHANGE_ADDED && S_ISREG(first->state.mode) &&
		    package_record_manager(first->path) >= 0 &&
		    !change_list_find(&set->now, first->path, strlen(first->path)))
			TRY(queue_record(search, MOMENT_BEFORE, first->path, true));
	}
	return 0;
}

static int parse_record(void *context, const struct content *content)
{
	struct search *search = context;
	const char *path = search->paths.items[content->index];
	const char *text = buffer_text(&content->bytes);
	const int manager = package_record_manager(path);
	int status;

	if (content->is_binary || content->is_link || (content->is_cut && manager != MANAGER_PIP))
		return 0;
	if (manager == MANAGER_NPM && content->bytes.size > RECORD_MAX_SIZE)
		return 0;
	TRY(status = package_record_parse(manager, path, text,
					  &search->scan->lists[search->moment]));
	return json_object_set_nocheck(search->records[search->moment], path,
				       json_boolean(status == 0));
}

static int list_paths(struct search *search)
{
	const char *path;
	json_t *value;

	strlist_release(&search->paths);
	/* System databases come first, so that other records cannot use up the budget. */
	for (int is_late = 0; is_late <= 1; is_late++) {
		json_object_foreach (search->records[search->moment], path, value) {
			if (is_system_manager(package_record_manager(path)) == is_late ||
			    search->paths.count == PACKAGES_MAX)
				continue;
			TRY(strlist_add(&search->paths, path));
		}
	}
	return 0;
}

static int read_records(struct search *search, enum moment moment, struct vitro_error *err)
{
	search->moment = moment;
	if (list_paths(search) < 0)
		return error_no_memory(err);
	return changes_read(
		search->changes, moment,
		&(struct contents_query){ { search->paths, false, CONTENT_MAX_SIZE, MAX_BYTES },
					  parse_record,
					  search },
		err);
}

static bool is_unread(const struct search *search, enum moment moment, const char *path)
{
	return json_is_true(json_object_get(search->records[moment], path));
}

static void drop_unread(const struct search *search, enum moment moment)
{
	struct package_list *list = &search->scan->lists[moment];
	const char *path;
	size_t kept = 0;
	json_t *value;

	for (size_t i = 0; i < list->count; i++) {
		path = list->items[i].path;
		if (is_unread(search, MOMENT_BEFORE, path) || is_unread(search, MOMENT_AFTER, path))
			package_release(&list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
	json_object_foreach (search->records[moment], path, value)
		search->scan->unread_count +=
			json_is_true(value) &&
			(moment == MOMENT_BEFORE || !is_unread(search, MOMENT_BEFORE, path));
}

int package_scan_run(struct package_scan *scan, const struct changes *changes,
		     struct vitro_error *err)
{
	AUTO(search_release)
	struct search search = {
		.changes = changes,
		.records = { json_object(), json_object() },
		.scan = scan,
	};

	if (find_records(&search) < 0)
		return error_no_memory(err);
	TRY(read_records(&search, MOMENT_BEFORE, err));
	TRY(read_records(&search, MOMENT_AFTER, err));
	drop_unread(&search, MOMENT_BEFORE);
	drop_unread(&search, MOMENT_AFTER);
	return 0;
}
