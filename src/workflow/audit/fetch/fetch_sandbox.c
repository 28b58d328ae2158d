#include "workflow/audit/fetch/fetch_sandbox.h"

#include "base/text/affix.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"

int fetch_sandbox_add_file(const struct vitro_sandbox *sandbox, const char *source,
			   const char *path, struct vitro_error *err)
{
	AUTO_FREE char *resolved = realpath(source, NULL);

	return resolved ? vitro_sandbox_copy_in(sandbox, resolved, path, err)
			: error_from_path(err, "cannot read %s", source);
}

int fetch_sandbox_lacks_manager(const struct package_spec *package, const char *image,
				struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_USAGE, "cannot audit %.200s: the image %s has no %s",
			  package->text, image, package->ecosystem->rule + 1),
		err, "choose one that has it, such as --image %s", package->ecosystem->image);
}

int query_sandbox_start(const struct vitro_spec *spec, struct vitro_sandbox **sandbox,
			struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *own = spec_derive_bare(spec);

	return own ? vitro_sandbox_start(own, NULL, sandbox, err) : error_no_memory(err);
}

static int allow_all(struct vitro_spec *spec, const struct strlist *hosts, struct vitro_error *err)
{
	/* The source stands for the rule of its own package manager, and no other is needed. */
	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->items[i][0] != '@')
			TRY(vitro_spec_allow_host(spec, hosts->items[i], err));
	return 0;
}

static int mount_directories(struct vitro_spec *spec, const struct strlist *directories,
			     struct vitro_error *err)
{
	for (size_t i = 0; i < directories->count; i++) {
		AUTO_FREE char *target = format_text(SOURCE_MOUNT_PREFIX "%zu", i);

		TRY(target ? vitro_spec_allow_path(spec, directories->items[i], err)
			   : error_no_memory(err));
		TRY(vitro_spec_add_mount(spec, directories->items[i], target, false, err));
	}
	return 0;
}

/* Only pip can say whether an index is its default one, whose files are on another host. */
static bool needs_rule(const struct fetched *fetched)
{
	const char *index = fetched->source.index;

	return !index ||
	       (fetched->spec->ecosystem->manager == MANAGER_PIP && starts_with(index, "https:"));
}

static int make_environment(const struct fetched *fetched, const struct vitro_command *given,
			    struct vitro_command *command, struct vitro_error *err)
{
	TRY(command_extend_env(command, command_env(given), err));
	command_unset_env(command, &fetched->source.variables);
	if (fetched->source.index && needs_rule(fetched))
		TRY(vitro_command_set_env(command, "PIP_INDEX_URL", fetched->source.index, err));
	return 0;
}

static int start(const struct vitro_spec *spec, const char *rule,
		 const struct vitro_command *command, struct vitro_sandbox **sandbox,
		 struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *own = vitro_spec_copy(spec);

	if (!own)
		return error_no_memory(err);
	if (rule)
		TRY(vitro_spec_allow_host(own, rule, err));
	return vitro_sandbox_start(own, command, sandbox, err);
}

int fetch_sandbox_start(const struct fetched *fetched, const struct vitro_audit *audit,
			const struct vitro_spec *spec, const struct vitro_command *given,
			struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	const struct package_source *source = &fetched->source;
	const struct sandbox_config *config = spec_config(spec);
	const char *own_rule = fetched->spec->ecosystem->rule;
	const bool reaches_source =
		!audit->is_confined || strlist_has(&config->allowed.rules, own_rule);
	const char *rule = reaches_source && needs_rule(fetched) ? own_rule : NULL;
	AUTO_SPEC struct vitro_spec *own = spec_derive_bare(spec);
	AUTO_COMMAND struct vitro_command *command = vitro_command_new();
	int status;

	if (!own || !command)
		return error_no_memory(err);
	if (reaches_source)
		TRY(allow_all(own, &source->hosts, err));
	if (config->settings.network == NETWORK_OUTBOUND && !reaches_source)
		TRY(vitro_spec_allow_host(own, "*", err));
	TRY(allow_all(own, &audit->fetch_hosts, err));
	TRY(allow_all(own, &config->allowed.rules, err));
	TRY(mount_directories(own, &source->directories, err));
	TRY(make_environment(fetched, given, command, err));
	status = start(own, rule, command, sandbox, err);
	/* The image names no source. A local file may need none, and the script can say more. */
	if (status == VITRO_E_BAD_INPUT && rule)
		status = start(own, NULL, command, sandbox, err);
	TRY(status);
	if (is_system_manager(fetched->spec->ecosystem->manager) &&
	    strcmp(sandbox_image(*sandbox), HOST_IMAGE) == 0)
		return with_hint(
			error_set(
				err, VITRO_E_USAGE,
				"%.200s needs a Debian or Ubuntu image, since host has no apt sources",
				fetched->spec->text),
			err, "add --image %s, or the image of the release that you use",
			fetched->spec->ecosystem->image);
	/* A copy needs its directory to exist. */
	TRY(vitro_sandbox_write_file(*sandbox, FETCH_SCRIPT, "", 0, err));
	for (size_t i = 0; i < source->files.count; i++) {
		AUTO_FREE char *path = format_text(SOURCE_FILE_PREFIX "%zu", i);

		TRY(path ? fetch_sandbox_add_file(*sandbox, source->files.items[i], path, err)
			 : error_no_memory(err));
	}
	return 0;
}
