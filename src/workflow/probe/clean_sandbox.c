#include "workflow/probe/clean_sandbox.h"

#include <string.h>

#include "sandbox/accessors/sandbox.h"
#include "sandbox/files/files.h"
#include "json/io.h"
#include "json/text.h"

/* Each removal is a request, so beyond this a new sandbox is cheaper. */
#define MAX_REMOVALS 32

void clean_sandbox_release(struct clean_sandbox *clean)
{
	vitro_sandbox_free(clean->sandbox);
	change_set_release(&clean->files);
	*clean = (struct clean_sandbox){ 0 };
}

static bool is_idle(const struct vitro_sandbox *sandbox)
{
	AUTO_FREE char *text = NULL;
	AUTO_JSON json_t *processes = NULL;

	if (vitro_sandbox_top(sandbox, &text, NULL) == 0)
		processes = json_read(text, strlen(text), 0, NULL);
	return json_is_array(processes) && json_array_size(processes) == 0;
}

int clean_sandbox_list_changes(struct clean_sandbox *clean, struct vitro_error *err)
{
	/* A process that is still running could change a file after it has been compared. */
	const bool was_idle = is_idle(clean->sandbox);

	TRY(change_set_compare(&clean->files, sandbox_control_fd(clean->sandbox), err));
	clean->knows_changes = was_idle;
	return 0;
}

/* Many programs add a log or a cache at every call. Returns whether no change is left. */
static bool remove_added_files(struct clean_sandbox *clean)
{
	const int control_fd = sandbox_control_fd(clean->sandbox);
	struct change_set *files = &clean->files;

	if (files->count == 0 || files->count > MAX_REMOVALS)
		return files->count == 0;
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].kind != CHANGE_ADDED)
			return false;
	/* A directory is listed before its contents. */
	for (size_t i = files->count; i-- > 0;)
		if (files_remove(control_fd, files->items[i].path, NULL) < 0)
			return false;
	return change_set_compare(files, control_fd, NULL) == 0 && files->count == 0;
}

static int start(struct clean_sandbox *clean, const struct vitro_spec *spec,
		 const struct vitro_command *model, struct vitro_error *err)
{
	TRY(vitro_sandbox_start(spec, model, &clean->sandbox, err));
	clean->files.skips_read_only = true;
	return change_set_mark(&clean->files, sandbox_control_fd(clean->sandbox), err);
}

int clean_sandbox_prepare(struct clean_sandbox *clean, const struct vitro_spec *spec,
			  const struct vitro_command *model, struct vitro_error *err)
{
	int status = 0;

	if (clean->is_used && !(clean->knows_changes && remove_added_files(clean)))
		clean_sandbox_release(clean);
	clean->is_used = clean->knows_changes = false;
	if (!clean->sandbox && (status = start(clean, spec, model, err)) < 0)
		clean_sandbox_release(clean);
	return status;
}
