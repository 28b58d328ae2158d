#include "sandbox/spec/start_settings.h"

#include <sched.h>
#include <string.h>

#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/secrets/secret_forms.h"
#include "fs/path.h"
#include "image/host_mark.h"
#include "sandbox/launch/network.h"
#include "sandbox/spec/mount_policy.h"

#define RECIPE_FILE "recipe"
/* Delimits a secret's name where it replaces the secret's value in an argument or a variable. */
#define PLACEHOLDER "\x1f"

static void recipe_codec(struct wire *wire, void *object)
{
	struct recipe *recipe = object;

	wire_nested(wire, blueprint_codec, &recipe->blueprint);
	wire_strlist(wire, &recipe->argv);
	wire_strlist(wire, &recipe->secret_env);
	WIRE_ARRAY(wire, wait_port_codec, recipe->wait_ports, recipe->wait_port_count);
	wire_bool(wire, &recipe->wants_program);
	wire_bool(wire, &recipe->has_image_defaults);
	wire_strlist(wire, &recipe->image_argv);
	wire_strlist(wire, &recipe->literal_env);
	WIRE_ARRAY(wire, secret_digest_codec, recipe->digests, recipe->digest_count);
}

int recipe_copy(struct recipe *recipe, const struct recipe *from)
{
	return wire_copy(recipe_codec, recipe, from);
}

void recipe_release(struct recipe *recipe)
{
	wire_free(recipe_codec, recipe);
}

static int merge_command(struct recipe *recipe, const struct vitro_command *command,
			struct vitro_error *err)
{
	struct settings *settings = &recipe->blueprint.settings;

	if (strlist_extend(&recipe->argv, &command->spawn.argv) < 0 ||
	    strlist_extend(&settings->env, &command->spawn.env) < 0 ||
	    strlist_extend(&recipe->secret_env, &command->secret_env) < 0)
		return error_no_memory(err);
	if (command->spawn.user)
		TRY(set_text(&settings->user, command->spawn.user, err));
	return set_text(&settings->workdir, command->spawn.workdir, err);
}

static int copy_literal_env(struct recipe *recipe, const struct vitro_command *command)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO(mask_release) struct mask mask = { .secrets = &secrets };

	TRY(add_values(&secrets, &command->secret_env));
	for (size_t i = 0; i < command->literal_env.count; i++) {
		const char *value = strchr(command->literal_env.items[i], '=') + 1;
		const int holds_secret = mask_finds(&mask, value, strlen(value));

		TRY(holds_secret);
		if (!holds_secret)
			TRY(strlist_add(&recipe->literal_env, command->literal_env.items[i]));
	}
	return 0;
}

static int choose_image(struct blueprint *blueprint, struct vitro_error *err)
{
	const char *fallback = getenv("VITRO_IMAGE");

	if (blueprint->image || blueprint->rootfs)
		return 0;
	if (!fallback || !fallback[0])
		fallback = HOST_IMAGE;
	if (check_image(fallback, err) < 0)
		return with_hint(VITRO_E_USAGE, err, "that is what VITRO_IMAGE is set to");
	return set_text(&blueprint->image, fallback, err);
}

static void cap_cpus(struct limit *cpus)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set) == 0 &&
	    cpus->value > (uint64_t)CPU_COUNT(&set) * MILLICPUS)
		cpus->value = (uint64_t)CPU_COUNT(&set) * MILLICPUS;
}

int recipe_make(struct recipe *recipe, const struct vitro_spec *spec,
		const struct vitro_command *command, bool long_lived, struct vitro_error *err)
{
	const struct recipe borrowed = {
		.blueprint = spec->blueprint,
		.wait_ports = spec->wait_ports,
		.wait_port_count = spec->wait_port_count,
		.wants_program = !long_lived || spec->image_command,
	};
	struct settings *settings = &recipe->blueprint.settings;
	const struct engine *engine;

	if (recipe_copy(recipe, &borrowed) < 0)
		return error_no_memory(err);
	if (command)
		TRY(merge_command(recipe, command, err));
	if (command && long_lived && copy_literal_env(recipe, command) < 0)
		return error_no_memory(err);
	settings->long_lived = long_lived;
	if (!long_lived)
		settings->ttl_ms = 0;
	if (!long_lived && command)
		recipe->blueprint.timeout_ms = command->spawn.timeout_ms;
	if (engine_find(recipe->blueprint.engine, &engine, NULL) < 0 || !engine ||
	    !engine->is_cluster)
		cap_cpus(&settings->limits[VITRO_CPUS]);
	TRY(choose_image(&recipe->blueprint, err));
	TRY(policy_apply(&recipe->blueprint, &spec->allowed_paths, err));
	return network_find_mirrors(recipe, spec, err);
}

const char *recipe_image_name(const struct recipe *recipe)
{
	return recipe->blueprint.image ? recipe->blueprint.image : recipe->blueprint.rootfs;
}

static int merge_image_env(struct settings *settings, const struct image *image)
{
	AUTO_STRLIST struct strlist env = { 0 };
	struct strlist own = settings->env;

	TRY(strlist_extend(&env, &image->env));
	TRY(strlist_extend(&env, &settings->env));
	settings->env = env;
	env = own;
	return 0;
}

int recipe_take_defaults(struct recipe *recipe, const struct image *image, struct vitro_error *err)
{
	struct settings *settings = &recipe->blueprint.settings;
	AUTO_FREE char *chosen = NULL;

	if (recipe->has_image_defaults)
		return 0;
	if (image->host_mark)
		TRY(host_mark_check(image->host_mark, recipe_image_name(recipe), err));
	recipe->blueprint.is_on_host = image->host_mark != NULL;
	recipe->has_image_defaults = true;
	chosen = take_pointer(&settings->workdir);
	settings->workdir = path_clean("/", chosen	     ? chosen
					    : image->workdir ? image->workdir
							     : DEFAULT_WORKDIR);
	if (!settings->workdir || merge_image_env(settings, image) < 0)
		return error_no_memory(err);
	if (!settings->user)
		TRY(set_text(&settings->user, image->user, err));
	if (strlist_extend(&recipe->image_argv, &image->entrypoint) < 0 ||
	    strlist_extend(&recipe->image_argv, &image->cmd) < 0)
		return error_no_memory(err);
	if (!recipe->wants_program || recipe->argv.count > 0)
		return 0;
	if (strlist_extend(&recipe->argv, &recipe->image_argv) < 0)
		return error_no_memory(err);
	if (recipe->argv.count == 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "no program was given, and %s names none",
				  recipe->blueprint.image ? "the image" : "a root directory"),
			err, "name one, as in: vitro run -- echo hello");
	return 0;
}

int recipe_settings(const struct recipe *recipe, struct settings *settings)
{
	TRY(wire_copy(settings_codec, settings, &recipe->blueprint.settings));
	TRY(strlist_extend(&settings->env, &recipe->secret_env));
	return add_values(&settings->secrets, &recipe->secret_env);
}

static int replace_all(struct strlist *list, const char *old, const char *new)
{
	for (size_t i = 0; i < list->count && old[0]; i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		const char *rest = list->items[i];

		for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
			TRY(buffer_printf(&text, "%.*s%s", (int)(at - rest), rest, new));
		TRY(buffer_printf(&text, "%s", rest));
		free(list->items[i]);
		list->items[i] = take_pointer(&text.data);
	}
	return 0;
}

static int swap_text(struct recipe *recipe, const char *old, const char *new)
{
	TRY(replace_all(&recipe->argv, old, new));
	return replace_all(&recipe->blueprint.settings.env, old, new);
}

/* A shell's $(...) often trims the value, so the trimmed form has its own placeholder. */
static int swap_secret(struct recipe *recipe, const char *name, const char *value, bool hide)
{
	AUTO_FREE char *mark = format_text(PLACEHOLDER "%s" PLACEHOLDER, name);
	AUTO_FREE char *trimmed_mark = format_text(PLACEHOLDER "%s=" PLACEHOLDER, name);
	AUTO_FREE char *trimmed = secret_trimmed(value);

	if (!mark || !trimmed_mark || !trimmed)
		return -1;
	if (!hide) {
		TRY(swap_text(recipe, trimmed_mark, trimmed));
		return swap_text(recipe, mark, value);
	}
	TRY(swap_text(recipe, value, mark));
	return strcmp(trimmed, value) == 0 ? 0 : swap_text(recipe, trimmed, trimmed_mark);
}

int recipe_save(const struct recipe *recipe, int dir, struct vitro_error *err)
{
	AUTO_RECIPE struct recipe stored = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (recipe_copy(&stored, recipe) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < stored.secret_env.count; i++) {
		char *value = stored.secret_env.items[i];
		struct secret_digest *digest = ARRAY_ADD(stored.digests, stored.digest_count);

		if (!digest || secret_digest_make(digest, value) < 0)
			return error_from_errno(err, "cannot store the sandbox's settings");
		strsep(&value, "=");
		if (swap_secret(&stored, digest->name, value, true) < 0)
			return error_no_memory(err);
	}
	if (wire_encode(recipe_codec, &stored, &bytes) < 0 ||
	    replace_file(dir, RECIPE_FILE, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot store the sandbox's settings");
	return 0;
}

static int restore_secrets(struct recipe *recipe, bool is_to_run, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = recipe->secret_env;

	recipe->secret_env = (struct strlist){ 0 };
	for (size_t i = names.count; i-- > 0;) {
		const char *name = names.items[i];
		const char *value = getenv(name);

		if (!value && is_to_run)
			return with_hint(
				error_set(err, VITRO_E_USAGE, "the secret %s is not set", name),
				err, "export %s again: vitro does not store secrets", name);
		if (value &&
		    (swap_secret(recipe, name, value, false) < 0 ||
		     strlist_take(&recipe->secret_env, format_text("%s=%s", name, value)) < 0))
			return error_no_memory(err);
	}
	return 0;
}

static bool is_complete(const struct recipe *recipe)
{
	const struct blueprint *blueprint = &recipe->blueprint;
	bool complete = recipe->has_image_defaults && blueprint->engine && recipe_image_name(recipe) &&
		     blueprint->settings.workdir && blueprint->settings.long_lived;

	for (size_t i = 0; i < blueprint->share_count; i++)
		complete &= blueprint->shares[i].source && blueprint->shares[i].target;
	for (size_t i = 0; i < recipe->digest_count; i++)
		complete &= recipe->digests[i].name != NULL;
	for (size_t i = 0; i < blueprint->tmpfs_count; i++)
		complete &= blueprint->tmpfs[i].target != NULL;
	return complete;
}

static int read_recipe(struct recipe *recipe, int dir, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, RECIPE_FILE, 64U << 20, &bytes) < 0)
		return error_from_errno(err, "cannot read the sandbox's settings");

	const int status = wire_decode(recipe_codec, recipe, bytes.data, bytes.size);

	if (status < 0 && errno == ENOMEM)
		return error_no_memory(err);
	if (status < 0 || !is_complete(recipe))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's stored settings are damaged");
	return 0;
}

int recipe_load(struct recipe *recipe, int dir, bool is_to_run, struct vitro_error *err)
{
	TRY(read_recipe(recipe, dir, err));
	recipe->blueprint.settings.has_run = true;
	recipe->blueprint.settings.is_for_files = !is_to_run;
	return restore_secrets(recipe, is_to_run, err);
}

int recipe_load_without_secrets(struct recipe *recipe, int dir, struct vitro_error *err)
{
	return read_recipe(recipe, dir, err);
}
