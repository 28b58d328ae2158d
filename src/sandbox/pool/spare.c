#include "sandbox/pool/spare.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fnv.h"
#include "base/text/compare.h"

/* Changes to a root directory cannot be detected, and only one sandbox can bind a fixed port. */
bool spare_is_possible(const struct vitro_spec *spec)
{
	return !spec->config.rootfs && !spec_fixed_port(spec);
}

struct vitro_command *spare_model(const struct vitro_command *command)
{
	/* This is never run. Without any program, the image would have to provide one. */
	static const char *const placeholder[] = { "true", NULL };
	struct vitro_command *model = vitro_command_copy(command);

	if (!model || vitro_command_set_argv(model, placeholder, NULL) < 0) {
		vitro_command_free(model);
		return NULL;
	}
	buffer_release(&model->input);
	model->cancel = NULL;
	/*
	 * An engine may limit a sandbox's lifetime by the timeout, and the real timeout is not
	 * known yet.
	 */
	model->spawn.timeout_ms = 0;
	return model;
}

/* A bind mount follows the inode, not the name. Installing a package renames files in /etc. */
static uint64_t digest_host_files(const struct sandbox_config *config)
{
	uint64_t host_digest = DIGEST_START;
	struct stat st;

	if (stat("/etc", &st) == 0)
		host_digest = digest_add(host_digest, &st.st_mtim, sizeof(st.st_mtim));
	for (size_t i = 0; i < config->share_count; i++) {
		if (lstat(config->shares[i].source, &st) < 0)
			continue;
		host_digest = digest_add(host_digest, &st.st_dev, sizeof(st.st_dev));
		host_digest = digest_add(host_digest, &st.st_ino, sizeof(st.st_ino));
	}
	return host_digest;
}

int spare_make(struct spare *spare, const struct vitro_spec *spec,
	       const struct fetch_options *fetch, const struct vitro_command *model, int program,
	       struct vitro_error *err)
{
	*spare = (struct spare){ .made_at = clock_now(),
				 .host_digest = digest_host_files(&spec->config) };
	return process_create_sandbox(spec, fetch, model, program, &spare->process, err);
}

static bool starts_with(const struct strlist *list, const struct strlist *head)
{
	for (size_t i = 0; i < head->count; i++)
		if (i == list->count || strcmp(list->items[i], head->items[i]) != 0)
			return false;
	return true;
}

static bool is_set_in(const char *entry, const struct strlist *env)
{
	for (size_t i = 0; i < env->count; i++)
		if (strncmp(entry, env->items[i], strcspn(entry, "=") + 1) == 0)
			return true;
	return false;
}

bool spare_fits(const struct vitro_spec *spec, const struct vitro_command *model,
		const struct vitro_command *command)
{
	const struct spawn *made = &model->spawn, *asked = &command->spawn;

	if (asked->argv.count == 0 || !is_same_text(made->workdir, asked->workdir) ||
	    !is_same_text(made->user, asked->user) || !starts_with(&asked->env, &made->env) ||
	    model->secret_env.count != command->secret_env.count ||
	    !starts_with(&command->secret_env, &model->secret_env))
		return false;
	/*
	 * A variable added after the start would override a secret or the proxy, and could not
	 * select a mirror.
	 */
	for (size_t i = made->env.count; i < asked->env.count; i++)
		if (spec->config.settings.network == NETWORK_ALLOW_LIST ||
		    is_set_in(asked->env.items[i], &model->secret_env))
			return false;
	return true;
}

bool spare_is_current(const struct spare *spare, const struct vitro_spec *spec)
{
	const struct vitro_process *process = spare->process;
	const struct engine *engine = process->instance.engine;

	if (spare->host_digest != digest_host_files(&spec->config))
		return false;
	if (engine->has_same_image &&
	    !engine->has_same_image(engine, process->result->image, process->state.dir))
		return false;
	return control_is_open(process->instance.control_fd) &&
	       control_is_open(process->instance.keeper.keeper_conn.request_fd);
}

int spare_assign(const struct spare *spare, const struct vitro_command *command,
		 struct vitro_error *err)
{
	struct vitro_process *process = spare->process;
	const size_t preset_count = process->command->spawn.env.count;
	struct vitro_command *copy = vitro_command_copy(command);

	if (!copy)
		return error_no_memory(err);
	vitro_command_free(process->command);
	process->command = copy;
	return process_set_spawn(process, &copy->spawn.argv, preset_count, err);
}
