#include "sandbox/spec/start_settings.h"

#include <locale.h>
#include <sched.h>
#include <string.h>

#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/secrets/secret_forms.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "image/host_mark.h"
#include "sandbox/launch/network.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/tool/tool.h"

/* Stored sandboxes have this file, so its name cannot change. */
#define START_SETTINGS_FILE "recipe"
/* Delimits a secret's name where it replaces the secret's value in an argument or a variable. */
#define PLACEHOLDER "\x1f"

static void start_settings_codec(struct wire *wire, void *object)
{
	struct start_settings *startup = object;

	wire_nested(wire, sandbox_config_codec, &startup->config);
	wire_strlist(wire, &startup->argv);
	wire_strlist(wire, &startup->secret_env);
	WIRE_ARRAY(wire, wait_port_codec, startup->wait_ports, startup->wait_port_count);
	wire_bool(wire, &startup->wants_program);
	wire_bool(wire, &startup->has_image_defaults);
	wire_strlist(wire, &startup->image_argv);
	wire_strlist(wire, &startup->literal_env);
	WIRE_ARRAY(wire, secret_digest_codec, startup->digests, startup->digest_count);
	bound_secrets_codec(wire, &startup->bound_secrets);
}

int start_settings_copy(struct start_settings *startup, const struct start_settings *from)
{
	return wire_copy(start_settings_codec, startup, from);
}

void start_settings_release(struct start_settings *startup)
{
	wire_free(start_settings_codec, startup);
}

static int merge_command(struct start_settings *startup, const struct vitro_command *command,
			 struct vitro_error *err)
{
	struct settings *settings = &startup->config.settings;

	if (strlist_extend(&startup->argv, &command->spawn.argv) < 0 ||
	    strlist_extend(&settings->env, &command->spawn.env) < 0 ||
	    strlist_extend(&startup->secret_env, &command->secret_env) < 0)
		return error_no_memory(err);
	if (command->spawn.user)
		TRY(set_text(&settings->user, command->spawn.user, err));
	return set_text(&settings->workdir, command->spawn.workdir, err);
}

static int copy_literal_env(struct start_settings *startup, const struct vitro_command *command)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO(mask_release) struct mask mask = { .secrets = &secrets };

	TRY(collect_env_values(&secrets, &command->secret_env));
	for (size_t i = 0; i < command->literal_env.count; i++) {
		const char *value = strchr(command->literal_env.items[i], '=') + 1;
		const int holds_secret = mask_finds(&mask, value, strlen(value));

		TRY(holds_secret);
		if (!holds_secret)
			TRY(strlist_add(&startup->literal_env, command->literal_env.items[i]));
	}
	return 0;
}

/* The caller's shell may have expanded a value into an argument, or -e may pass it on. */
static int hide_bound_secrets(struct start_settings *startup, struct vitro_error *err)
{
	struct strlist *const lists[] = { &startup->argv, &startup->config.settings.env,
					  &startup->secret_env, &startup->literal_env };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (bound_secrets_hide(&startup->bound_secrets, lists[i]) < 0)
			return error_no_memory(err);
	return 0;
}

static int choose_image(struct sandbox_config *config, struct vitro_error *err)
{
	const char *fallback = getenv("VITRO_IMAGE");

	if (config->image || config->rootfs)
		return 0;
	if (!fallback || !fallback[0])
		fallback = HOST_IMAGE;
	if (check_image(fallback, err) < 0)
		return with_hint(VITRO_E_USAGE, err, "that is what VITRO_IMAGE is set to");
	return set_text(&config->image, fallback, err);
}

static int apply_project(struct sandbox_config *config, struct vitro_error *err)
{
	struct settings *settings = &config->settings;

	if (!settings->project &&
	    config->project.excludes.count + config->project.includes.count > 0)
		return error_set(err, VITRO_E_USAGE, "--exclude and --include need --project");
	return settings->workdir ? 0 : set_text(&settings->workdir, settings->project, err);
}

static void cap_cpus(struct limit *cpus)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set) == 0 &&
	    cpus->value > (uint64_t)CPU_COUNT(&set) * MILLICPUS)
		cpus->value = (uint64_t)CPU_COUNT(&set) * MILLICPUS;
}

int start_settings_make(struct start_settings *startup, const struct vitro_spec *spec,
			const struct vitro_command *command, bool persistent,
			struct vitro_error *err)
{
	const struct start_settings borrowed = {
		.config = spec->config,
		.bound_secrets = spec->bound_secrets,
		.wait_ports = spec->wait_ports,
		.wait_port_count = spec->wait_port_count,
		.wants_program = !persistent || spec->image_command,
	};
	struct settings *settings = &startup->config.settings;
	const struct engine *engine;

	if (start_settings_copy(startup, &borrowed) < 0)
		return error_no_memory(err);
	if (command)
		TRY(merge_command(startup, command, err));
	if (command && persistent && copy_literal_env(startup, command) < 0)
		return error_no_memory(err);
	TRY(hide_bound_secrets(startup, err));
	settings->persistent = persistent;
	if (!persistent)
		settings->ttl_ms = 0;
	if (!persistent && command)
		startup->config.timeout_ms = command->spawn.timeout_ms;
	if (engine_find(startup->config.engine, &engine, NULL) < 0 || !engine ||
	    !engine->has_own_cpus)
		cap_cpus(&settings->limits[VITRO_CPUS]);
	TRY(choose_image(&startup->config, err));
	TRY(apply_project(&startup->config, err));
	TRY(mount_policy_check(&startup->config, &spec->allowed_paths, err));
	return network_find_mirrors(startup, spec, err);
}

const char *start_settings_image_name(const struct start_settings *startup)
{
	return startup->config.image ? startup->config.image : startup->config.rootfs;
}

static int prepend_env(struct settings *settings, const struct strlist *defaults)
{
	AUTO_STRLIST struct strlist env = { 0 };
	struct strlist own = settings->env;

	TRY(strlist_extend(&env, defaults));
	TRY(strlist_extend(&env, &settings->env));
	settings->env = env;
	env = own;
	return 0;
}

int start_settings_apply_image_defaults(struct start_settings *startup, const struct image *image,
					struct vitro_error *err)
{
	struct settings *settings = &startup->config.settings;
	AUTO_FREE char *chosen = NULL;

	if (startup->has_image_defaults)
		return 0;
	if (image->host_mark)
		TRY(host_mark_check(image->host_mark, start_settings_image_name(startup), err));
	startup->config.is_on_host = image->host_mark != NULL;
	startup->has_image_defaults = true;
	chosen = take_pointer(&settings->workdir);
	settings->workdir = path_clean("/", chosen	     ? chosen
					    : image->workdir ? image->workdir
							     : DEFAULT_WORKDIR);
	if (!settings->workdir || prepend_env(settings, &image->env) < 0)
		return error_no_memory(err);
	TRY(tools_set_path(&startup->config, err));
	if (!settings->user)
		TRY(set_text(&settings->user, image->user, err));
	if (strlist_extend(&startup->image_argv, &image->entrypoint) < 0 ||
	    strlist_extend(&startup->image_argv, &image->cmd) < 0)
		return error_no_memory(err);
	if (!startup->wants_program || startup->argv.count > 0)
		return 0;
	if (strlist_extend(&startup->argv, &startup->image_argv) < 0)
		return error_no_memory(err);
	if (startup->argv.count == 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "no program was given, and %s names none",
				  startup->config.image ? "the image" : "a root directory"),
			err, "name one, as in: vitro run -- echo hello");
	return 0;
}

int add_host_locale(struct strlist *env)
{
	static const char *const names[] = { "C.UTF-8", "en_US.UTF-8" };

	/* Nearly every machine has this, and loading a locale would slow the start. */
	if (access("/usr/lib/locale/C.utf8", F_OK) == 0)
		return strlist_add(env, "LANG=C.UTF-8");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const locale_t locale = newlocale(LC_CTYPE_MASK, names[i], NULL);

		if (locale) {
			freelocale(locale);
			return strlist_take(env, format_text("LANG=%s", names[i]));
		}
	}
	return 0;
}

int start_settings_for_supervisor(const struct start_settings *startup, bool is_isolated,
				  struct settings *settings)
{
	AUTO_STRLIST struct strlist defaults = { 0 };

	TRY(wire_copy(settings_codec, settings, &startup->config.settings));
	settings->is_login = is_isolated && has_host_files(&startup->config);
	if (settings->is_login) {
		TRY(add_host_locale(&defaults));
		TRY(prepend_env(settings, &defaults));
	}
	TRY(strlist_extend(&settings->env, &startup->secret_env));
	return collect_env_values(&settings->secrets, &startup->secret_env);
}

static int swap_text(struct start_settings *startup, const char *old, const char *new)
{
	TRY(strlist_replace(&startup->argv, old, new));
	return strlist_replace(&startup->config.settings.env, old, new);
}

/* A shell's $(...) often trims the value, so the trimmed form has its own placeholder. */
static int swap_secret(struct start_settings *startup, const char *name, const char *value,
		       bool hide)
{
	AUTO_FREE char *mark = format_text(PLACEHOLDER "%s" PLACEHOLDER, name);
	AUTO_FREE char *trimmed_mark = format_text(PLACEHOLDER "%s=" PLACEHOLDER, name);
	AUTO_FREE char *trimmed = secret_trimmed(value);

	if (!mark || !trimmed_mark || !trimmed)
		return -1;
	if (!hide) {
		TRY(swap_text(startup, trimmed_mark, trimmed));
		return swap_text(startup, mark, value);
	}
	TRY(swap_text(startup, value, mark));
	return strcmp(trimmed, value) == 0 ? 0 : swap_text(startup, trimmed, trimmed_mark);
}

int start_settings_store(const struct start_settings *stored, int dir, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(start_settings_codec, stored, &bytes) < 0 ||
	    replace_file(dir, START_SETTINGS_FILE, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot store the sandbox's settings");
	return 0;
}

int start_settings_save(const struct start_settings *startup, int dir, struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings stored = { 0 };

	if (start_settings_copy(&stored, startup) < 0)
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
	for (size_t i = 0; i < stored.bound_secrets.count; i++)
		free(take_pointer(&stored.bound_secrets.items[i].value));
	return start_settings_store(&stored, dir, err);
}

static int restore_secrets(struct start_settings *startup, bool is_to_run, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = startup->secret_env;

	startup->secret_env = (struct strlist){ 0 };
	for (size_t i = names.count; i-- > 0;) {
		const char *name = names.items[i];
		const char *value = getenv(name);

		if (!value && is_to_run)
			return with_hint(
				error_set(err, VITRO_E_USAGE, "the secret %s is not set", name),
				err, "export %s again: vitro does not store secrets", name);
		if (value &&
		    (swap_secret(startup, name, value, false) < 0 ||
		     strlist_take(&startup->secret_env, format_text("%s=%s", name, value)) < 0))
			return error_no_memory(err);
	}
	return 0;
}

static bool is_complete(const struct start_settings *startup)
{
	const struct sandbox_config *config = &startup->config;
	bool complete = startup->has_image_defaults && config->engine &&
			start_settings_image_name(startup) && config->settings.workdir &&
			config->settings.persistent &&
			!config->project.source == !config->settings.project;

	for (size_t i = 0; i < config->share_count; i++)
		complete &= config->shares[i].source && config->shares[i].target;
	for (size_t i = 0; i < startup->digest_count; i++)
		complete &= startup->digests[i].name != NULL;
	for (size_t i = 0; i < startup->bound_secrets.count; i++) {
		const struct bound_secret *secret = &startup->bound_secrets.items[i];

		complete &= secret->name && secret->hosts.count > 0 && secret->placeholder &&
			    secret->placeholder[0] && !secret->value;
	}
	for (size_t i = 0; i < config->tmpfs_count; i++)
		complete &= config->tmpfs[i].target != NULL;
	return complete;
}

int start_settings_load_without_secrets(struct start_settings *startup, int dir,
					struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(dir, START_SETTINGS_FILE, 64U << 20, &bytes) < 0)
		return error_from_errno(err, "cannot read the sandbox's settings");

	const int status =
		wire_decode_stored(start_settings_codec, startup, bytes.data, bytes.size);

	if (status < 0 && errno == ENOMEM)
		return error_no_memory(err);
	if (status < 0 || !is_complete(startup))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's stored settings are damaged");
	return 0;
}

int start_settings_load(struct start_settings *startup, int dir, bool is_to_run,
			struct vitro_error *err)
{
	TRY(start_settings_load_without_secrets(startup, dir, err));
	startup->config.settings.has_run = true;
	startup->config.settings.files_only = !is_to_run;
	TRY(bound_secrets_restore(&startup->bound_secrets, is_to_run, err));
	TRY(restore_secrets(startup, is_to_run, err));
	return hide_bound_secrets(startup, err);
}
