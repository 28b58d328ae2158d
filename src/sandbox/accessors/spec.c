#include "sandbox/accessors/spec.h"

#include "sandbox/spec/setting.h"
#include "sandbox/spec/start_settings.h"

struct call_scope spec_scope(const struct vitro_spec *spec)
{
	return spec->scope;
}

const struct sandbox_config *spec_config(const struct vitro_spec *spec)
{
	return &spec->config;
}

const struct fetch_options *spec_fetch_options(const struct vitro_spec *spec)
{
	return &spec->fetch;
}

int spec_list_bound_secrets(const struct vitro_spec *spec, struct strlist *list)
{
	for (size_t i = 0; i < spec->bound_secrets.count; i++) {
		const struct bound_secret *secret = &spec->bound_secrets.items[i];

		for (char **host = secret->hosts.items; *host; host++)
			TRY(strlist_take(
				list, format_text("%s@%s=%s", secret->name, *host, secret->value)));
	}
	return 0;
}

const char *spec_name(const struct vitro_spec *spec)
{
	return spec->name;
}

const struct copy *spec_copy_at(const struct vitro_spec *spec, size_t index)
{
	return index < spec->copy_count ? &spec->copies[index] : NULL;
}

int spec_resolve_config(const struct vitro_spec *spec, const struct vitro_command *command,
			struct sandbox_config *config, struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_make(&startup, spec, command, false, err));
	*config = startup.config;
	startup.config = (struct sandbox_config){ 0 };
	return 0;
}

struct vitro_spec *spec_derive_bare(const struct vitro_spec *spec)
{
	const struct sandbox_config *config = &spec->config;
	AUTO_FREE struct share *shares = calloc(config->share_count + 1, sizeof(*shares));
	struct vitro_spec borrowed = spec_defaults();

	if (!shares)
		return NULL;
	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].origin != SHARE_OF_USER)
			shares[borrowed.config.share_count++] = config->shares[i];
	borrowed.scope = spec->scope;
	borrowed.fetch = spec->fetch;
	borrowed.config.shares = shares;
	borrowed.config.tools = config->tools;
	borrowed.config.tool_path = config->tool_path;
	borrowed.config.engine = config->engine;
	borrowed.config.image = config->image;
	borrowed.config.rootfs = config->rootfs;
	borrowed.config.runtime = config->runtime;
	borrowed.config.cluster = config->cluster;
	borrowed.config.settings.user = config->settings.user;
	borrowed.config.settings.tied = true;
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		borrowed.config.settings.limits[i] = config->settings.limits[i];
	return vitro_spec_copy(&borrowed);
}

void spec_remove_network(struct vitro_spec *spec)
{
	wire_free(allow_list_codec, &spec->config.allowed);
	wire_free(bound_secrets_codec, &spec->bound_secrets);
	spec->config.allowed = (struct allow_list){ 0 };
	spec->bound_secrets = (struct bound_secrets){ 0 };
	spec->config.settings.network = NETWORK_NONE;
}

/* A workload may have put a symbolic link in the source's path, through another mount. */
static int add_copy_of_share(struct vitro_spec *spec, const struct share *share,
			     struct vitro_error *err)
{
	TRY(vitro_spec_add_copy(spec, share->source, share->target, err));
	if (strcmp(spec->copies[spec->copy_count - 1].resolved, share->source) != 0)
		return error_set(err, VITRO_E_REFUSED, "%s has been replaced", share->source);
	return 0;
}

int spec_copy_writable_mounts(struct vitro_spec *spec, struct vitro_error *err)
{
	struct sandbox_config *config = &spec->config;
	size_t kept = 0;

	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].writable)
			TRY(add_copy_of_share(spec, &config->shares[i], err));
	for (size_t i = 0; i < config->share_count; i++) {
		const struct share share = config->shares[i];

		if (share.writable) {
			free(share.source);
			free(share.target);
		} else {
			config->shares[kept++] = share;
		}
	}
	config->share_count = kept;
	config->settings.writes_to_host = false;
	return 0;
}

void spec_make_idle(struct vitro_spec *spec)
{
	spec->image_command = false;
	free(take_pointer(&spec->wait_ports));
	spec->wait_port_count = 0;
}

void spec_unpublish(struct vitro_spec *spec)
{
	free(take_pointer(&spec->config.ports));
	spec->config.port_count = 0;
}

int spec_replace_image(struct vitro_spec *spec, const char *image, struct vitro_error *err)
{
	free(take_pointer(&spec->config.rootfs));
	return vitro_spec_set_image(spec, image, err);
}

int spec_copy_runtime_settings(struct vitro_spec *spec, const struct vitro_spec *from,
			       struct vitro_error *err)
{
	for (size_t i = 0; i < LIMIT_COUNT; i++)
		spec->config.settings.limits[i] = from->config.settings.limits[i];
	spec->fetch.policy = from->fetch.policy;
	vitro_spec_set_progress(spec, from->fetch.progress, from->fetch.context);
	TRY(set_text(&spec->config.engine, from->config.engine, err));
	return set_text(&spec->config.runtime, from->config.runtime, err);
}

bool setting_is_compared(const struct vitro_setting *setting)
{
	return setting->resume == RESUME_COMPARES_VALUE;
}

bool spec_progress(const struct vitro_spec *spec, const char *activity)
{
	return !spec->fetch.progress ||
	       call_progress(spec->fetch.progress, spec->fetch.context, activity, 0, 0);
}
