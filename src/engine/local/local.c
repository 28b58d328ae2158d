#include "engine/local/local.h"

#include <string.h>
#include <sys/stat.h>

#include "fs/path.h"

#define WORK_DIRECTORY "work"

/* Each of these features needs real isolation. */
static const char *unsupported_feature(const struct sandbox_config *config)
{
	if (config->settings.persistent)
		return "a persistent sandbox";
	if (!config->image || strcmp(config->image, HOST_IMAGE) != 0)
		return "an image or a root directory";
	if (config->share_count > 0 || config->tmpfs_count > 0)
		return "mounts";
	if (config->settings.read_only)
		return "--read-only";
	if (config->settings.user)
		return "--user";
	if (config->port_count > 0)
		return "published ports";
	if (config->asks_for_network)
		return "a network of its own";
	return config->runtime ? "--runtime" : NULL;
}

static int inherit(struct strlist *env, const char *name)
{
	return getenv(name) ? strlist_take(env, format_text("%s=%s", name, getenv(name))) : 0;
}

/* As on every engine, the working directory starts empty and is thrown away. */
static int find_image(const struct sandbox_config *config, const struct fetch_options *fetch,
		      int dir, struct image *image, struct vitro_error *err)
{
	const char *feature = unsupported_feature(config);
	AUTO_FREE char *directory = NULL;

	(void)fetch;
	if (feature)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "the local engine does not support %s", feature),
				 err,
				 "it runs a plain process; leave --engine out for a real sandbox");
	directory = realpath(path_of_fd(dir).text, NULL);
	if (!directory || mkdirat(dir, WORK_DIRECTORY, 0700) < 0 ||
	    !(image->workdir = path_clean(directory, WORK_DIRECTORY)) ||
	    inherit(&image->env, "PATH") < 0 || inherit(&image->env, "HOME") < 0)
		return error_from_errno(err, "cannot make a working directory");
	return 0;
}

static int plan_process(const struct sandbox_config *config, const struct image *image, int dir,
			pid_t keeper, struct plan *plan, struct vitro_error *err)
{
	(void)config;
	(void)image;
	(void)dir;
	(void)keeper;
	plan->settings.user = format_text("%u:%u", geteuid(), getegid());
	return plan->settings.user ? 0 : error_no_memory(err);
}

static void check_host(const struct engine *engine, struct doctor_report *report)
{
	(void)engine;
	doctor_report_add(report, "isolation", CHECK_WARNING,
			  "use it only for programs that you trust",
			  "there is none: a program has your files, your network and your rights");
}

static int check_image_store(const struct engine *engine, struct vitro_error *err)
{
	return error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "the %s engine has no images",
			 engine->name);
}

const struct engine local_engine = {
	.name = "local",
	.role = "local",
	.network_enforcer = "none",
	.keeps_files = true,
	.has_host_image = true,
	.check_host = check_host,
	.find_image = find_image,
	.plan = plan_process,
	.check_image_store = check_image_store,
};
