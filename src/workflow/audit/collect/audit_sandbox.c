#include "workflow/audit/collect/audit_sandbox.h"

#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "fs/passwd.h"
#include "fs/path.h"
#include "sandbox/files/files.h"
#include "sandbox/store/handle.h"

#define MAX_SEARCHED_FILE_SIZE (64U << 20)

static const struct strlist no_secrets;

void scene_release(struct scene *scene)
{
	if (scene->sandbox && !scene->sandbox->tie && !scene->is_kept)
		vitro_sandbox_remove(scene->sandbox, NULL);
	vitro_sandbox_free(scene->sandbox);
	recipe_release(&scene->start_settings);
	strlist_release(&scene->secrets);
	free(scene->home);
	free(scene->target);
}

static int start_idle(struct scene *scene, const struct vitro_audit *audit,
		      const struct vitro_spec *spec, const struct vitro_command *command,
		      struct vitro_error *err)
{
	struct vitro_spec own_spec = *spec;
	struct vitro_command idle = *command;

	own_spec.blueprint.settings.tied = !audit->keeps;
	own_spec.image_command = false;
	own_spec.wait_port_count = 0;
	idle.spawn.argv = (struct strlist){ 0 };
	TRY(vitro_sandbox_start(&own_spec, &idle, &scene->sandbox, err));
	if (!scene->sandbox->record.engine->is_isolated)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "an audit needs isolation, and the %s engine has none",
					   vitro_sandbox_engine(scene->sandbox)),
				 err, "choose another with --engine");
	scene->door = scene->sandbox->door;
	return recipe_load_without_secrets(&scene->start_settings, scene->sandbox->dir, err);
}

/* Finds the home directory in the same way as the supervisor does for the command. */
static int find_home(struct scene *scene, const struct vitro_command *command,
		     struct vitro_error *err)
{
	const struct settings *settings = &scene->start_settings.blueprint.settings;
	const char *home = env_get(&command->spawn.env, "HOME");
	AUTO_BUFFER struct buffer passwd = { 0 };
	struct account account;

	if (!home)
		home = env_get(&settings->env, "HOME");
	if (!home || home[0] != '/') {
		const char *user = settings->user ? settings->user : "0";
		AUTO_FREE char *name = strndup(user, strcspn(user, ":"));
		struct vitro_error why;

		if (!name)
			return error_no_memory(err);
		/* An image need not have an /etc/passwd. */
		if (files_read(scene->door, "/etc/passwd", ACCOUNT_MAX_FILE, &no_secrets, &passwd,
			       &why) < 0 &&
		    (why.cause == ENOMEM || why.code == VITRO_E_TRANSPORT)) {
			error_copy(err, &why);
			return why.code;
		}
		TRY(account_find(name, buffer_text(&passwd), "", &account, err));
		home = account.home;
	}
	scene->home = path_clean("/", home);
	return scene->home ? 0 : error_no_memory(err);
}

static bool is_directory_inside(const struct scene *scene, const char *path)
{
	AUTO_FREE char *contents = format_text("%s/", path);
	AUTO_BUFFER struct buffer bytes = { 0 };

	return contents &&
	       files_read(scene->door, contents, 0, &no_secrets, &bytes, NULL) == VITRO_E_BAD_INPUT;
}

/* The target goes where --copy would put it. */
static int copy_target_in(struct scene *scene, const struct copy *target, struct vitro_error *err)
{
	const char *to = target->to ? target->to : ".";
	const bool is_in_home = to[0] == '~' && (!to[1] || to[1] == '/');
	AUTO_FREE char *destination = is_in_home ? path_clean(scene->home, to[1] ? to + 2 : ".")
					   : path_clean(scene->workdir, to);
	struct stat st;

	if (!destination)
		return error_no_memory(err);
	if (stat(target->resolved, &st) < 0)
		return error_from_path(err, "cannot audit %s", target->from);
	scene->target_is_file = !S_ISDIR(st.st_mode);
	if (scene->target_is_file && (!*path_last_name(to) || is_directory_inside(scene, destination)))
		scene->target = path_clean(destination, path_last_name(target->from));
	else
		scene->target = take_pointer(&destination);
	if (!scene->target)
		return error_no_memory(err);
	return files_seed(scene->door, target->from, target->resolved, scene->target, err);
}

int scene_open(struct scene *scene, const struct vitro_audit *audit, const struct vitro_spec *spec,
	       const struct vitro_command *command, struct vitro_error *err)
{
	if (add_values(&scene->secrets, &command->secret_env) < 0)
		return error_no_memory(err);
	TRY(start_idle(scene, audit, spec, command, err));
	scene->workdir = scene->start_settings.blueprint.settings.workdir;
	TRY(find_home(scene, command, err));
	return audit->target.from ? copy_target_in(scene, &audit->target, err) : 0;
}

bool scene_shares(const struct scene *scene, const char *path)
{
	const struct blueprint *blueprint = &scene->start_settings.blueprint;

	for (size_t i = 0; i < blueprint->share_count; i++)
		if (path_is_within(path, blueprint->shares[i].target))
			return true;
	return false;
}

static int check_for_secrets(const struct scene *scene, struct mask *mask, const char *path,
			     struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int status = files_read(scene->door, path, MAX_SEARCHED_FILE_SIZE, &no_secrets, &bytes, err);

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

int scene_commit(const struct scene *scene, const struct change_set *changes, const char *image,
		 struct vitro_error *err)
{
	AUTO(mask_release) struct mask mask = { .secrets = &scene->secrets };

	for (size_t i = 0; i < changes->count && scene->secrets.count > 0; i++)
		if (S_ISREG(changes->items[i].after.mode) && changes->items[i].after.size > 0)
			TRY(check_for_secrets(scene, &mask, changes->items[i].path, err));
	return vitro_sandbox_commit(scene->sandbox, image, err);
}
