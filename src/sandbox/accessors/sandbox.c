#include "sandbox/accessors/sandbox.h"

#include "sandbox/files/access.h"

const struct engine *sandbox_engine(const struct vitro_sandbox *sandbox)
{
	return sandbox->record.engine;
}

const char *sandbox_image(const struct vitro_sandbox *sandbox)
{
	return sandbox->record.image;
}

const char *sandbox_workdir(const struct vitro_sandbox *sandbox)
{
	const json_t *workdir = json_object_get(sandbox->record.document, "workdir");

	return json_is_string(workdir) ? json_string_value(workdir) : "/";
}

uint32_t sandbox_network(const struct vitro_sandbox *sandbox)
{
	return sandbox->record.network;
}

const struct limit *sandbox_limits(const struct vitro_sandbox *sandbox)
{
	return sandbox->record.limits;
}

bool sandbox_is_tied(const struct vitro_sandbox *sandbox)
{
	return sandbox->tie != NULL;
}

struct call_scope sandbox_scope(const struct vitro_sandbox *sandbox)
{
	return (struct call_scope){ .context = sandbox->context };
}

int sandbox_state_dir(const struct vitro_sandbox *sandbox)
{
	return sandbox->dir;
}

int sandbox_control_fd(const struct vitro_sandbox *sandbox)
{
	return sandbox->control_fd;
}

bool sandbox_is_connected(const struct vitro_sandbox *sandbox)
{
	return control_is_open(sandbox->control_fd);
}

int sandbox_with_files(const struct vitro_sandbox *sandbox, bool wait, files_visitor *visit,
		       void *context, struct vitro_error *err)
{
	int status;
	FILE_ACCESS(files);

	files.never_waits = !wait;
	status = file_access_begin(sandbox, &files, err);
	return status ? status
		      : visit(context, files.control_fd, files.control_fd == sandbox->control_fd,
			      err);
}

bool sandbox_has_same_image(const struct vitro_sandbox *sandbox, const char *image)
{
	const struct engine *engine = sandbox->record.engine;

	return engine->has_same_image(engine, image, sandbox->dir);
}

int sandbox_load_config(const struct vitro_sandbox *sandbox, struct sandbox_config *config,
			struct strlist *image_argv, struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	if (image_argv && strlist_extend(image_argv, &startup.image_argv) < 0)
		return error_no_memory(err);
	if (config) {
		*config = startup.config;
		startup.config = (struct sandbox_config){ 0 };
	}
	return 0;
}
