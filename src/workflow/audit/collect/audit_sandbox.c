#include "workflow/audit/collect/audit_sandbox.h"

#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/files/files.h"

#define MAX_SEARCHED_FILE_SIZE (64U << 20)

static const struct strlist no_secrets;

void audit_sandbox_release(struct audit_sandbox *sandbox)
{
	if (sandbox->handle && !sandbox_is_tied(sandbox->handle) && !sandbox->is_kept)
		vitro_sandbox_remove(sandbox->handle, NULL);
	vitro_sandbox_free(sandbox->handle);
	sandbox_config_release(&sandbox->config);
	strlist_release(&sandbox->image_argv);
	strlist_release(&sandbox->secrets);
	free(sandbox->home);
	free(sandbox->target);
}

static int start_idle(struct audit_sandbox *sandbox, const struct vitro_audit *audit,
		      const struct vitro_spec *spec, const struct vitro_command *command,
		      struct vitro_error *err)
{
	static const struct strlist no_program;
	AUTO_SPEC struct vitro_spec *own_spec = spec_derive(spec);
	AUTO_COMMAND struct vitro_command *idle = vitro_command_copy(command);

	if (!own_spec || !idle)
		return error_no_memory(err);
	vitro_spec_set_tied(own_spec, !audit->keep_sandbox);
	spec_make_idle(own_spec);
	TRY(command_set_argv(idle, &no_program, err));
	TRY(vitro_sandbox_start(own_spec, idle, &sandbox->handle, err));
	if (!sandbox_engine(sandbox->handle)->is_isolated)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "an audit needs isolation, and the %s engine has none",
					   vitro_sandbox_engine(sandbox->handle)),
				 err, "choose another with --engine");
	sandbox->control_fd = sandbox_control_fd(sandbox->handle);
	return sandbox_load_config(sandbox->handle, &sandbox->config, &sandbox->image_argv, err);
}

static bool is_directory_inside(const struct audit_sandbox *sandbox, const char *path)
{
	AUTO_FREE char *contents = format_text("%s/", path);
	AUTO_BUFFER struct buffer bytes = { 0 };

	return contents && files_read(sandbox->control_fd, contents, 0, &no_secrets, &bytes,
				      NULL) == VITRO_E_BAD_INPUT;
}

/* The target goes where --copy would put it. */
static int copy_target_in(struct audit_sandbox *sandbox, const struct copy *target,
			  struct vitro_error *err)
{
	const char *to = target->to ? target->to : ".";
	const bool is_in_home = to[0] == '~' && (!to[1] || to[1] == '/');
	AUTO_FREE char *destination = is_in_home ? path_clean(sandbox->home, to[1] ? to + 2 : ".")
						 : path_clean(sandbox->workdir, to);
	struct stat st;

	if (!destination)
		return error_no_memory(err);
	if (stat(target->resolved, &st) < 0)
		return error_from_path(err, "cannot audit %s", target->from);
	sandbox->target_is_file = !S_ISDIR(st.st_mode);
	if (sandbox->target_is_file &&
	    (!*path_last_name(to) || is_directory_inside(sandbox, destination)))
		sandbox->target = path_clean(destination, path_last_name(target->from));
	else
		sandbox->target = take_pointer(&destination);
	if (!sandbox->target)
		return error_no_memory(err);
	return files_seed(sandbox->control_fd, target->from, target->resolved, sandbox->target,
			  err);
}

int audit_sandbox_open(struct audit_sandbox *sandbox, const struct vitro_audit *audit,
		       const struct vitro_spec *spec, const struct vitro_command *command,
		       struct vitro_error *err)
{
	if (collect_env_values(&sandbox->secrets, command_secret_env(command)) < 0)
		return error_no_memory(err);
	TRY(start_idle(sandbox, audit, spec, command, err));
	sandbox->workdir = sandbox->config.settings.workdir;
	TRY(sandbox_find_home(sandbox->handle, &sandbox->config.settings, &sandbox->home, err));
	return audit->target.from ? copy_target_in(sandbox, &audit->target, err) : 0;
}

char *audit_sandbox_target_path(const struct audit_sandbox *sandbox, const char *file)
{
	return path_clean(sandbox->target, sandbox->target_is_file ? "." : file);
}

bool audit_sandbox_is_mounted(const struct audit_sandbox *sandbox, const char *path)
{
	const struct sandbox_config *config = &sandbox->config;

	for (size_t i = 0; i < config->share_count; i++)
		if (path_is_within(path, config->shares[i].target))
			return true;
	return false;
}

static int check_for_secrets(const struct audit_sandbox *sandbox, struct mask *mask,
			     const char *path, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int status = files_read(sandbox->control_fd, path, MAX_SEARCHED_FILE_SIZE, &no_secrets,
				&bytes, err);

	if (status < 0)
		return with_hint(status, err,
				 "it had to be searched for secrets; with --keep, `vitro commit` "
				 "makes an image without that check");
	status = mask_finds(mask, bytes.data, bytes.size);
	if (status <= 0)
		return status < 0 ? error_no_memory(err) : 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "no image was made, because %s holds a secret", path),
			 err, "have the command remove that file");
}

int audit_sandbox_commit(const struct audit_sandbox *sandbox, const struct change_set *changes,
			 const char *image, struct vitro_error *err)
{
	AUTO(mask_release) struct mask mask = { .secrets = &sandbox->secrets };

	for (size_t i = 0; i < changes->count && sandbox->secrets.count > 0; i++)
		if (S_ISREG(changes->items[i].after.mode) && changes->items[i].after.size > 0)
			TRY(check_for_secrets(sandbox, &mask, changes->items[i].path, err));
	return vitro_sandbox_commit(sandbox->handle, image, err);
}
