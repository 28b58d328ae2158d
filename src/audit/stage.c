#include "audit/stage.h"

#include <string.h>
#include <sys/stat.h>

#include "base/account.h"
#include "base/path.h"
#include "sandbox/files.h"
#include "sandbox/handle.h"

#define LARGEST_SEARCHED (64U << 20)

static const struct strlist no_secrets;

void stage_release(struct stage *stage)
{
	if (stage->sandbox && !stage->sandbox->tie && !stage->is_kept)
		vitro_sandbox_remove(stage->sandbox, NULL);
	vitro_sandbox_free(stage->sandbox);
	recipe_release(&stage->recipe);
	strlist_release(&stage->secrets);
	free(stage->home);
	free(stage->target);
}

static int start_idle(struct stage *stage, const struct vitro_audit *audit,
		      const struct vitro_spec *spec, const struct vitro_command *command,
		      struct vitro_error *err)
{
	struct vitro_spec own_spec = *spec;
	struct vitro_command idle = *command;

	own_spec.blueprint.settings.tied = !audit->keeps;
	own_spec.image_command = false;
	own_spec.wait_port_count = 0;
	idle.spawn.argv = (struct strlist){ 0 };
	TRY(vitro_sandbox_start(&own_spec, &idle, &stage->sandbox, err));
	if (!stage->sandbox->record.engine->is_isolated)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "an audit needs isolation, and the %s engine has none",
					   vitro_sandbox_engine(stage->sandbox)),
				 err, "choose another with --engine");
	stage->door = stage->sandbox->door;
	return recipe_load_without_secrets(&stage->recipe, stage->sandbox->dir, err);
}

/* As the supervisor finds it for the command. */
static int find_home(struct stage *stage, const struct vitro_command *command,
		     struct vitro_error *err)
{
	const struct settings *settings = &stage->recipe.blueprint.settings;
	const char *home = env_get(&command->spawn.env, "HOME");
	AUTO_BUFFER struct buffer passwd = { 0 };
	struct account account;

	if (!home)
		home = env_get(&settings->env, "HOME");
	if (!home || home[0] != '/') {
		const char *user = settings->user ? settings->user : "0";
		AUTO_FREE char *name = strndup(user, strcspn(user, ":"));

		/* An image need not have one. */
		files_read(stage->door, "/etc/passwd", ACCOUNT_MAX_FILE, &no_secrets, &passwd,
			   NULL);
		TRY(account_find(name, buffer_text(&passwd), "", &account, err));
		home = account.home;
	}
	stage->home = path_clean("/", home);
	return stage->home ? 0 : error_no_memory(err);
}

static bool is_folder_inside(const struct stage *stage, const char *path)
{
	AUTO_FREE char *contents = format_text("%s/", path);
	AUTO_BUFFER struct buffer bytes = { 0 };

	return contents &&
	       files_read(stage->door, contents, 0, &no_secrets, &bytes, NULL) == VITRO_E_BAD_INPUT;
}

/* It lands where --copy would put it. */
static int place_target(struct stage *stage, const struct copy *target, struct vitro_error *err)
{
	const char *to = target->to ? target->to : ".";
	const bool is_in_home = to[0] == '~' && (!to[1] || to[1] == '/');
	AUTO_FREE char *place = is_in_home ? path_clean(stage->home, to[1] ? to + 2 : ".")
					   : path_clean(stage->workdir, to);
	struct stat st;

	if (!place)
		return error_no_memory(err);
	if (stat(target->resolved, &st) < 0)
		return error_from_path(err, "cannot audit %s", target->from);
	stage->target_is_file = !S_ISDIR(st.st_mode);
	if (stage->target_is_file && (!*path_last_name(to) || is_folder_inside(stage, place)))
		stage->target = path_clean(place, path_last_name(target->from));
	else
		stage->target = take_pointer(&place);
	if (!stage->target)
		return error_no_memory(err);
	return files_seed(stage->door, target->from, target->resolved, stage->target, err);
}

int stage_open(struct stage *stage, const struct vitro_audit *audit, const struct vitro_spec *spec,
	       const struct vitro_command *command, struct vitro_error *err)
{
	if (add_values(&stage->secrets, &command->secret_env) < 0)
		return error_no_memory(err);
	TRY(start_idle(stage, audit, spec, command, err));
	stage->workdir = stage->recipe.blueprint.settings.workdir;
	TRY(find_home(stage, command, err));
	return audit->target.from ? place_target(stage, &audit->target, err) : 0;
}

bool stage_shares(const struct stage *stage, const char *path)
{
	const struct blueprint *blueprint = &stage->recipe.blueprint;

	for (size_t i = 0; i < blueprint->share_count; i++)
		if (path_is_within(path, blueprint->shares[i].target))
			return true;
	return false;
}

static int check_for_secrets(const struct stage *stage, const char *path, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	const int status =
		files_read(stage->door, path, LARGEST_SEARCHED, &no_secrets, &bytes, err);

	if (status < 0)
		return with_hint(status, err,
				 "it had to be searched for secrets; with --keep, `vitro commit` "
				 "makes an image without that check");
	for (size_t i = 0; i < stage->secrets.count; i++)
		if (memmem(bytes.data, bytes.size, stage->secrets.items[i],
			   strlen(stage->secrets.items[i])))
			return with_hint(error_set(err, VITRO_E_REFUSED,
						   "no image was made, because %s holds a secret",
						   path),
					 err, "have the command remove that file");
	return 0;
}

int stage_commit(const struct stage *stage, const struct change_set *changes, const char *image,
		 struct vitro_error *err)
{
	for (size_t i = 0; i < changes->count && stage->secrets.count > 0; i++)
		if (S_ISREG(changes->items[i].after.mode) && changes->items[i].after.size > 0)
			TRY(check_for_secrets(stage, changes->items[i].path, err));
	return vitro_sandbox_commit(stage->sandbox, image, err);
}
