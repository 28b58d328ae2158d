/* Finds the hook directories that the command added to Git configuration files. */
#include <sys/stat.h>

#include "workflow/audit/collect/git_config.h"
#include "workflow/audit/observations.h"

#define MAX_FILES 2000U
#define MAX_FILE_SIZE (1U << 20)
#define MAX_BYTES (16U << 20)

struct config_file {
	const struct file_change *change;
	struct git_config at[MOMENT_COUNT];
	bool was_read[MOMENT_COUNT];
};

struct scan {
	struct config_file *files;
	size_t count;
	struct strlist paths; /* one for each of `files` */
	size_t unread;
	enum moment moment; /* the one being read */
};

static void scan_release(struct scan *scan)
{
	for (size_t i = 0; i < scan->count; i++) {
		git_config_release(&scan->files[i].at[MOMENT_BEFORE]);
		git_config_release(&scan->files[i].at[MOMENT_AFTER]);
	}
	free(scan->files);
	strlist_release(&scan->paths);
}

static int find_files(struct scan *scan, const struct change_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct file_change *change = &set->items[i];
		const bool has_text = S_ISLNK(change->after.mode) || change->after.size > 0;

		if (!has_text || S_ISDIR(change->after.mode) || !is_git_config(change->path))
			continue;
		if (scan->count == MAX_FILES) {
			scan->unread++;
			continue;
		}
		if (!ARRAY_ADD(scan->files, scan->count))
			return -1;
		scan->files[scan->count - 1].change = change;
		TRY(strlist_add(&scan->paths, change->path));
	}
	return 0;
}

static int parse_config(void *context, const struct content *content)
{
	const struct scan *scan = context;
	struct config_file *file = &scan->files[content->index];

	if (content->is_binary || content->is_cut || content->is_link)
		return 0;
	if (git_config_parse(buffer_text(&content->bytes), &file->at[scan->moment]) < 0)
		return errno == EFBIG ? 0 : -1;
	file->was_read[scan->moment] = true;
	return 0;
}

/* Returns 1 if the file's new hook directories are all known, 0 if some may be missed, or -1. */
static int list_new_directories(struct audit_observations *observed, const struct config_file *file,
				json_t *rows)
{
	const struct git_config *was = &file->at[MOMENT_BEFORE], *now = &file->at[MOMENT_AFTER];
	const bool has_original = file->was_read[MOMENT_BEFORE] || file->change->before.size == 0;

	if (!has_original && now->hooks_paths.count > 0)
		return false;
	for (size_t i = 0; i < now->hooks_paths.count; i++)
		if (!strlist_has(&was->hooks_paths, now->hooks_paths.items[i]))
			TRY(json_array_append_new(
				rows,
				json_pack("{so so}", "file",
					  observations_masked_text(observed, file->change->path),
					  "path",
					  observations_masked_text(observed,
								   now->hooks_paths.items[i]))));
	for (size_t i = 0; i < now->includes.count; i++)
		if (!strlist_has(&was->includes, now->includes.items[i]))
			return false;
	return file->was_read[MOMENT_AFTER];
}

int observe_git_hooks(struct audit_observations *observed)
{
	AUTO(scan_release) struct scan scan = { 0 };
	json_t *rows = observations_new_list(observed, "git_hooks_paths");
	const char *first = NULL;

	TRY(rows ? find_files(&scan, &observed->changes.set) : -1);
	/* A failure is ignored here, because the files that stay unread are reported as a gap. */
	for (; scan.moment < MOMENT_COUNT && scan.count > 0; scan.moment++)
		changes_read(
			&observed->changes, scan.moment,
			&(struct contents_query){ { scan.paths, false, MAX_FILE_SIZE, MAX_BYTES },
						  parse_config,
						  &scan },
			NULL);
	for (size_t i = 0; i < scan.count; i++) {
		int is_complete;

		TRY(is_complete = list_new_directories(observed, &scan.files[i], rows));
		scan.unread += !is_complete;
		if (!is_complete && !first)
			first = scan.paths.items[i];
	}
	if (scan.unread == 0)
		return 0;
	return observations_add_gap(
		observed, COVERAGE_GIT_CONFIG, false,
		"core.hooksPath could not be checked: %zu of the changed Git "
		"configuration files%s%s include another file or could not be read",
		scan.unread, first ? ", such as " : "", first ? first : "");
}
