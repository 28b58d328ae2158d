#include "sandbox/launch/project.h"

#include <string.h>

#include "base/call_scope.h"
#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "project/cache.h"

#define MAX_NAMED 5

/* Its mount point, or its files, would be written to the host. */
static int check_outside_shares(const struct sandbox_config *config, struct vitro_error *err)
{
	for (size_t i = 0; i < config->share_count; i++)
		if (path_is_within(config->settings.project, config->shares[i].target))
			return with_hint(
				error_set(err, VITRO_E_USAGE,
					  "the project at %s would be inside the mount at %s",
					  config->settings.project, config->shares[i].target),
				err, "put it elsewhere with --project DIR:DST");
	for (size_t i = 0; i < config->tmpfs_count; i++)
		if (strcmp(config->settings.project, config->tmpfs[i].target) == 0)
			return error_set(err, VITRO_E_USAGE,
					 "the project and a tmpfs are both at %s",
					 config->settings.project);
	return 0;
}

int launch_pin_project(const struct engine *engine, const struct sandbox_config *config,
		       const struct image *image, const struct fetch_options *fetch, int dir,
		       struct vitro_error *err)
{
	struct project_request request = { &config->project, config->settings.project,
					   SAME_OWNER,	     SAME_OWNER,
					   fetch->progress,  fetch->context };
	AUTO_PROJECT struct project pinned = { 0 };
	int is_pinned;

	if (!config->project.source)
		return 0;
	if (!engine->find_project_owner)
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "the %s engine has no file system of its own for --project",
				  engine->name),
			err, "use another engine, or --copy");
	TRY(check_outside_shares(config, err));
	TRY(is_pinned = project_load(dir, &pinned, err));
	if (is_pinned)
		return 0;
	if (config->settings.has_run)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's record of its project is missing");
	if (engine->find_project_owner)
		TRY(engine->find_project_owner(config, image, &request.uid, &request.gid, err));
	return project_acquire(&request, dir, err);
}

static int report_paths(const struct fetch_options *fetch, const struct strlist *paths,
			const char *reason, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int status;

	if (paths->count == 0)
		return 0;
	status = buffer_printf(&text, "left out of the project %s:", reason);
	for (size_t i = 0; i < paths->count && i < MAX_NAMED; i++)
		status |= buffer_printf(&text, "%s %.150s", i ? "," : "", paths->items[i]);
	if (paths->count > MAX_NAMED)
		status |= buffer_printf(&text, " and %zu more", paths->count - MAX_NAMED);
	if (status < 0)
		return error_no_memory(err);

	/* The callback may use the library itself. */
	CALL_SCOPE(NULL, NULL);
	fetch->notice(fetch->notice_context, text.data);
	return 0;
}

int launch_report_project(const struct fetch_options *fetch, int dir, struct vitro_error *err)
{
	AUTO_PROJECT struct project project = { 0 };

	if (!fetch->notice)
		return 0;
	TRY(project_load(dir, &project, err));
	TRY(report_paths(fetch, &project.left_out, "as credentials (--include lets them in)", err));
	return report_paths(fetch, &project.unreadable, "as unreadable", err);
}
