#include "workflow/project/host_renames.h"

#include "fs/path.h"
#include "fs/walk.h"
#include "project/auto_run.h"
#include "project/patterns.h"
#include "workflow/project/host_file.h"

/* How much of the host's new files is read. A rename that is not found is a conflict. */
#define MAX_READ (UINT64_C(256) << 20)

struct search {
	struct vitro_changes *changes;
	int root;
	struct auto_run auto_run;
	struct rename_file *files; /* the missing ones, and then the host's new ones */
	size_t count;
	size_t missing_count;
	uint64_t largest;
	uint64_t read;
};

static void search_release(struct search *search)
{
	for (size_t i = search->missing_count; i < search->count; i++) {
		free((char *)search->files[i].path);
		free((char *)search->files[i].version.data);
	}
	free(search->files);
	auto_run_release(&search->auto_run);
}

static int add_file(struct search *search, const char *path, struct vitro_error *err)
{
	struct rename_file *added;
	HOST_FILE(file);

	if (host_file_read(search->root, path, &file) < 0)
		return 0;
	added = ARRAY_ADD(search->files, search->count);
	if (!added || !(added->path = strdup(path)))
		return error_no_memory(err);
	added->version = file.version;
	added->version.data = take_pointer(&file.bytes.data);
	search->read += file.version.size;
	return 0;
}

/* Returns 1 for a directory to enter. No file that apply would not write by its name is a target.
 */
static int visit(struct search *search, const struct walk_entry *entry, struct vitro_error *err)
{
	struct vitro_changes *changes = search->changes;
	const struct version *applied = applied_find(&changes->base.applied, entry->path);
	const bool is_directory = S_ISDIR(entry->st.st_mode);
	const uint64_t size = (uint64_t)entry->st.st_size;
	struct stat st;
	int skips;

	if (is_git_name(entry->name) ||
	    path_is_within_any(entry->path, &changes->project.left_out) ||
	    patterns_match(&changes->project.excludes, entry->path, is_directory))
		return 0;
	if (is_directory) {
		skips = ignore_is_repository(&changes->rules, entry->path, err);
		TRY(skips = skips ? skips
				  : ignore_matches(&changes->rules, entry->path, true, err));
		return !skips;
	}
	if (!S_ISREG(entry->st.st_mode) || size > 2 * search->largest ||
	    search->read + size > MAX_READ || changes_find(changes, entry->path))
		return 0;
	TRY(base_stat(&changes->base, entry->path, &st, err));
	if ((applied ? applied->mode : version_of(st.st_mode, 0).mode) ||
	    auto_run_reason(&search->auto_run, entry->path))
		return 0;
	TRY(skips = ignore_matches(&changes->rules, entry->path, false, err));
	return skips ? 0 : add_file(search, entry->path, err);
}

static int add_new_files(struct search *search, struct vitro_error *err)
{
	const char *source = search->changes->project.source;
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(auto_run_load(&search->auto_run, source, err));
	status = walk_start(&walk, search->root, ".");
	while (status >= 0 && (status = walk_next(&walk, &entry)) > 0) {
		if (entry.event != WALK_ENTRY)
			continue;
		TRY(status = visit(search, &entry, err));
		if (status == 0)
			walk_skip(&walk);
	}
	return status < 0 ? error_from_errno(err, "cannot read %s", source) : 0;
}

int host_renames_find(struct vitro_changes *changes, int root, const struct rename_file *missing,
		      size_t count, struct strlist *found, struct vitro_error *err)
{
	AUTO(search_release)
	struct search search = { .changes = changes, .root = root, .missing_count = count };

	for (size_t i = 0; i < count; i++)
		if (S_ISREG(missing[i].version.mode) && missing[i].version.size > search.largest)
			search.largest = missing[i].version.size;
	if (search.largest == 0)
		return 0;
	for (size_t i = 0; i < count; i++) {
		struct rename_file *added = ARRAY_ADD(search.files, search.count);

		if (!added)
			return error_no_memory(err);
		*added = missing[i];
	}
	TRY(add_new_files(&search, err));
	TRY(renames_find(search.files, search.count, err));
	for (size_t i = 0; i < count; i++)
		if (strlist_add(found,
				search.files[i].partner ? search.files[i].partner->path : "") < 0)
			return error_no_memory(err);
	return 0;
}
