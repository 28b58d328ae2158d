/* The public functions that collect the changes of a persistent or a one-shot sandbox. */
#include "workflow/project/changes.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "fs/lease.h"
#include "fs/path.h"
#include "sandbox/accessors/process.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/files/change_list.h"
#include "sandbox/snapshot/rollback.h"
#include "json/members.h"
#include "json/text.h"

int changes_new(int sandbox_dir, struct vitro_changes **changes, struct vitro_error *err)
{
	AUTO_CHANGES struct vitro_changes *made = calloc(1, sizeof(*made));
	int has_project = 0;

	if (!made)
		return error_no_memory(err);
	made->sandbox_dir = -1;
	if (sandbox_dir >= 0)
		TRY(has_project = project_load(sandbox_dir, &made->project, err));
	if (has_project && (made->sandbox_dir = fcntl(sandbox_dir, F_DUPFD_CLOEXEC, 3)) < 0)
		return error_from_errno(err, "cannot open the sandbox's directory");
	if (has_project)
		TRY(rollback_serial(sandbox_dir, &made->rollback_serial, err));
	made->rules.source = made->project.source;
	*changes = has_project ? take_pointer(&made) : NULL;
	return 0;
}

void vitro_changes_free(struct vitro_changes *changes)
{
	if (!changes)
		return;
	if (changes->mapping)
		munmap(changes->mapping, changes->mapping_size);
	for (size_t i = 0; i < changes->count; i++)
		free(changes->items[i].path);
	free(changes->items);
	commits_release(&changes->commits);
	free(changes->sandbox_name);
	strlist_release(&changes->ignored);
	strlist_release(&changes->named);
	strlist_release(&changes->secrets);
	close_fd(&changes->sandbox_dir);
	ignore_rules_release(&changes->rules);
	base_release(&changes->base);
	project_release(&changes->project);
	free(changes);
}

const struct project_change *changes_find(const struct vitro_changes *changes, const char *path)
{
	return find_by_path(changes->items, changes->count, sizeof(*changes->items), path,
			    strlen(path));
}

size_t vitro_changes_count(const struct vitro_changes *changes)
{
	return changes->count;
}

static int has_no_project(struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_USAGE, "the sandbox has no project"), err,
			 "start it with --project DIR, or copy files out with `vitro cp`");
}

struct collection {
	struct vitro_changes *changes;
	struct collect_options options;
	const struct vitro_process *process;
};

static void collection_release(struct collection *collection)
{
	vitro_changes_free(collection->changes);
}

static int collect_from_sandbox(void *context, int control_fd, bool is_running,
				struct vitro_error *err)
{
	struct collection *collection = context;

	collection->options.freezes = is_running;
	return changes_fetch(collection->changes, control_fd, &collection->options, err);
}

int vitro_sandbox_changes(const struct vitro_sandbox *sandbox, const char *const *paths,
			  struct vitro_changes **changes, struct vitro_error *err)
{
	ENTER_SCOPE(sandbox_scope(sandbox));
	AUTO(collection_release) struct collection collection = { .options.paths = paths };

	TRY(changes_new(sandbox_state_dir(sandbox), &collection.changes, err));
	if (!collection.changes)
		return has_no_project(err);
	collection.changes->sandbox_name = strdup(vitro_sandbox_name(sandbox));
	if (!collection.changes->sandbox_name)
		return error_no_memory(err);
	TRY(sandbox_with_files(sandbox, true, collect_from_sandbox, &collection, err));
	*changes = take_pointer(&collection.changes);
	return 0;
}

static int collect_from_process(void *context, struct vitro_error *err)
{
	struct collection *collection = context;
	const int status =
		changes_fetch(collection->changes, process_control_fd(collection->process),
			      &collection->options, err);

	close_fd(&collection->changes->sandbox_dir);
	/* The result of a run matters more than the number of files that it discards. */
	return collection->options.names_only ? 0 : status;
}

int vitro_process_wait_changes(struct vitro_process *process, struct vitro_result **result,
			       struct vitro_changes **changes, struct vitro_error *err)
{
	ENTER_SCOPE(process_scope(process));
	AUTO(collection_release) struct collection collection = { .process = process };
	char id[ID_DIGITS + 1];

	TRY(changes_new(process_state_dir(process), &collection.changes, err));
	if (!collection.changes)
		return has_no_project(err);
	if (random_id(id) < 0 || !(collection.changes->sandbox_name = format_text("run-%.8s", id)))
		return error_no_memory(err);
	collection.options.freezes = true;
	process_set_epilogue(process, collect_from_process, &collection);
	TRY(vitro_process_wait(process, result, err));
	*changes = take_pointer(&collection.changes);
	return 0;
}

int vitro_process_wait_discarding(struct vitro_process *process, struct vitro_result **result,
				  size_t *discarded, struct vitro_error *err)
{
	ENTER_SCOPE(process_scope(process));
	AUTO(collection_release) struct collection collection = { .process = process };

	TRY(changes_new(process_state_dir(process), &collection.changes, err));
	collection.options.names_only = true;
	if (collection.changes)
		process_set_epilogue(process, collect_from_process, &collection);
	TRY(vitro_process_wait(process, result, err));
	*discarded = collection.changes ? collection.changes->count : 0;
	/* A stash, or a commit on another branch, changes no file but .git. */
	if (collection.changes && *discarded == 0)
		*discarded = collection.changes->has_unfetched_commits;
	return 0;
}

/* A deleted directory is listed in place of what was in it. */
static bool is_about(const json_t *row, const char *path)
{
	return path_is_within(text_at(row, "path"), path) ||
	       (member_equals(row, "change", "deleted") &&
		path_is_within(path, text_at(row, "path")));
}

int vitro_sandbox_diff_paths(const struct vitro_sandbox *sandbox, const char *const *paths,
			     char **json, struct vitro_error *err)
{
	AUTO_PROJECT struct project project = { 0 };
	AUTO_JSON json_t *wanted = json_array();
	AUTO_JSON json_t *kept = json_array();
	AUTO_JSON json_t *rows = NULL;
	AUTO_FREE char *all = NULL;

	if (!paths || !*paths)
		return vitro_sandbox_diff(sandbox, json, err);
	TRY(vitro_sandbox_diff(sandbox, &all, err));
	TRY(project_load(sandbox_state_dir(sandbox), &project, err));
	for (; *paths; paths++) {
		AUTO_FREE char *path = path_clean(
			project.target ? project.target : sandbox_workdir(sandbox), *paths);

		if (path && project.source && !path_is_within(path, project.target) &&
		    path_is_within(path, project.source)) {
			AUTO_FREE char *on_host = take_pointer(&path);

			path = format_text("%s%s", project.target,
					   on_host + strlen(project.source));
		}
		wanted = json_with_item(wanted, path ? json_text(path) : NULL);
	}
	if (!wanted || !(rows = json_loads(all, 0, NULL)))
		return error_no_memory(err);
	FOR_EACH (row, rows) {
		bool is_wanted = false;

		FOR_EACH (path, wanted)
			is_wanted |= is_about(row, json_string_value(path));
		if (is_wanted)
			kept = json_with_item(kept, json_incref((json_t *)row));
	}
	return json_report(take_pointer(&kept), json, err);
}
