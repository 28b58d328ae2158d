#include "workflow/agent/resume.h"

#include <string.h>

static bool differs(const char *given, const char *stored)
{
	return given && (!stored || strcmp(given, stored) != 0);
}

static bool has_share(const struct sandbox_config *config, const struct share *share)
{
	for (size_t i = 0; i < config->share_count; i++)
		if (strcmp(config->shares[i].target, share->target) == 0)
			return strcmp(config->shares[i].source, share->source) == 0 &&
			       config->shares[i].writable == share->writable;
	return false;
}

/* Sets `flag` to the name of a setting that differs, if there is one. */
static int find_difference(const struct sandbox_config *given, const struct sandbox_config *stored,
			   const char **flag)
{
	struct sandbox_config asked = *given;
	const struct vitro_setting *setting;

	/* What the start has chosen or capped is no difference. */
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++)
		if (!asked.settings.limits[i].asked ||
		    (i == VITRO_CPUS &&
		     asked.settings.limits[i].value > stored->settings.limits[i].value))
			asked.settings.limits[i] = stored->settings.limits[i];
	if (!differs(asked.engine, "auto"))
		asked.engine = NULL;
	/* Hosts and tools are added to those that the sandbox has. */
	asked.allowed = stored->allowed;
	asked.tool_path = stored->tool_path;
	for (size_t i = 0; (setting = vitro_setting_at(i)); i++) {
		AUTO_STRLIST struct strlist wanted = { 0 }, present = { 0 };

		if (!setting_is_compared(setting))
			continue;
		TRY(setting_describe(setting, &asked, &wanted));
		TRY(setting_describe(setting, stored, &present));
		for (size_t j = 0; j < wanted.count; j++)
			if (!strlist_has(&present, wanted.items[j]))
				*flag = vitro_setting_name(setting);
	}
	for (size_t i = 0; i < given->share_count; i++)
		if (given->shares[i].origin == SHARE_OF_USER &&
		    !has_share(stored, &given->shares[i]))
			*flag = "volume";
	if (differs(given->image, stored->image))
		*flag = "image";
	if (differs(given->rootfs, stored->rootfs))
		*flag = "rootfs";
	if (given->asks_for_network && given->settings.network < stored->settings.network &&
	    stored->settings.network == NETWORK_OUTBOUND)
		*flag = "network";
	return 0;
}

int resume_check(const char *name, const struct sandbox_config *given,
		 const struct sandbox_config *stored, struct vitro_error *err)
{
	const char *flag = NULL;

	if (differs(given->project.source, stored->project.source))
		return with_hint(
			error_set(err, VITRO_E_NAME_TAKEN,
				  "the sandbox '%s' has %s as its project, not %s", name,
				  stored->project.source ? stored->project.source : "nothing",
				  given->project.source),
			err, "choose another name, or resume it from its own project");
	if (find_difference(given, stored, &flag) < 0)
		return error_no_memory(err);
	if (!flag)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_USAGE,
			  "the sandbox '%s' was started with another --%s, which cannot change",
			  name, flag),
		err, "leave the flag out to resume, or apply the work and choose a new name");
}

int resume_check_secrets(const char *name, const struct vitro_spec *spec,
			 const struct strlist *placeholders, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist bound = { 0 };

	if (spec_list_bound_secrets(spec, &bound) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < bound.count; i++) {
		*strchrnul(bound.items[i], '@') = '\0';
		if (!env_get(placeholders, bound.items[i]))
			return with_hint(
				error_set(err, VITRO_E_USAGE,
					  "the sandbox '%s' was started without --secret %s@HOST, "
					  "which cannot be added",
					  name, bound.items[i]),
				err,
				"leave the flag out to resume, or apply the work and choose a new name");
	}
	return 0;
}
