#include "sandbox/accessors/sandbox.h"

#include <string.h>

#include "fs/passwd.h"
#include "fs/path.h"
#include "sandbox/files/access.h"
#include "sandbox/files/files.h"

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

int sandbox_load_placeholders(const struct vitro_sandbox *sandbox, struct strlist *placeholders,
			      struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	for (size_t i = 0; i < startup.bound_secrets.count; i++) {
		const struct bound_secret *secret = &startup.bound_secrets.items[i];

		if (strlist_take(placeholders,
				 format_text("%s=%s", secret->name, secret->placeholder)) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int sandbox_find_home(const struct vitro_sandbox *sandbox, const struct settings *settings,
		      char **path, struct vitro_error *err)
{
	const char *home = env_get(&settings->env, "HOME");
	AUTO_BUFFER struct buffer passwd = { 0 };
	struct account account;

	if (!home || home[0] != '/') {
		const char *user = settings->user ? settings->user : "0";
		AUTO_FREE char *name = strndup(user, strcspn(user, ":"));
		struct vitro_error why;

		if (!name)
			return error_no_memory(err);
		/* An image need not have an /etc/passwd. */
		if (files_read(sandbox->control_fd, "/etc/passwd", ACCOUNT_MAX_FILE,
			       &(struct strlist){ 0 }, &passwd, &why) < 0 &&
		    (why.cause == ENOMEM || why.code == VITRO_E_TRANSPORT))
			return error_copy(err, &why);
		TRY(account_find(name, buffer_text(&passwd), "", &account, err));
		home = account.home;
	}
	*path = path_clean("/", home);
	return *path ? 0 : error_no_memory(err);
}
