#include "sandbox/launch/project.h"

#include <fcntl.h>
#include <string.h>

#include "base/call_scope.h"
#include "base/sigpipe.h"
#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/sender.h"
#include "project/cache.h"
#include "project/compare.h"
#include "sandbox/files/file_request.h"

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
	if (!engine->is_isolated)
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
	if (fetch->project_pin)
		return project_share(fetch->project_pin->dir, dir, err);
	if (engine->find_project_owner)
		TRY(engine->find_project_owner(config, image, &request.uid, &request.gid, err));
	return project_acquire(&request, dir, err);
}

/* One of the layers, while it is sent. */
struct layer_view {
	const struct sandbox_config *config;
	struct layer_stack above;
	int cause; /* the errno if a layer above could not be asked */
};

static void layer_view_close(struct layer_view *view)
{
	layer_stack_close(&view->above);
}

static bool is_mount_point(const struct sandbox_config *config, const char *path)
{
	const size_t size = strlen(config->settings.project);

	for (size_t i = 0; i < config->share_count + config->tmpfs_count; i++) {
		const char *point = i < config->share_count
					    ? config->shares[i].target
					    : config->tmpfs[i - config->share_count].target;

		if (path_is_within(point, config->settings.project) && point[size] &&
		    strcmp(point + size + 1, path) == 0)
			return true;
	}
	return false;
}

/* A directory is entered only if it shows, so no path here leads through a symbolic link. */
static enum sender_choice choose_visible(void *context, const struct walk_entry *entry)
{
	struct layer_view *view = context;
	struct stat st;

	for (uint32_t i = 0; i < view->above.count; i++) {
		if (fstatat(view->above.roots[i], entry->path, &st, AT_SYMLINK_NOFOLLOW) < 0) {
			if (errno != ENOENT)
				view->cause = errno;
		} else if (!S_ISDIR(st.st_mode) || !S_ISDIR(entry->st.st_mode)) {
			return SEND_NOTHING;
		}
	}
	return is_mount_point(view->config, entry->path) ? SEND_NOTHING : SEND_ALL;
}

/* The lowest layer goes first, since the last record of a directory gives it its mode and time. */
static int send_layers(const struct sandbox_config *config, const struct strlist *layers,
		       struct sink *sink, struct vitro_error *err)
{
	AUTO(layer_view_close) struct layer_view view = { .config = config };
	struct layer_stack *above = &view.above;

	for (; above->count < layers->count; above->count++)
		if ((above->roots[above->count] = open(layers->items[above->count],
						       O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return error_from_errno(err, "cannot open the project cache");
	while (above->count > 0) {
		AUTO_CLOSE int layer = above->roots[--above->count];
		const struct sender_options options = { .label = config->project.source,
							.prefix = "",
							.choose = choose_visible,
							.context = &view };

		TRY(sender_run(layer, ".", &options, sink, err));
	}
	errno = view.cause;
	return errno ? error_from_errno(err, "cannot read the project cache")
		     : sink->finish(sink, err);
}

int launch_copy_project(const struct engine *engine, const struct sandbox_config *config, int dir,
			int control_fd, struct vitro_error *err)
{
	const struct put_request put = { .path = config->settings.project,
					 .into_directory = true,
					 .is_project = true };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	AUTO_PROJECT struct project project = { 0 };
	AUTO_STRLIST struct strlist layers = { 0 };
	HOLD_SIGPIPE;

	if (engine->find_project_owner)
		return 0;
	TRY(project_load(dir, &project, err));
	TRY(project_layer_paths(&project, &layers, err));
	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(&transfer, send_layers(config, &layers, transfer.writer, err),
				   err);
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
