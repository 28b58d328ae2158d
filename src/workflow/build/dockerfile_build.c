/* Builds the user's own Dockerfile with docker, podman or buildah. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "fs/path.h"
#include "host/subprocess.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/images.h"
#include "workflow/build/base_images.h"
#include "workflow/build/context.h"

#define MAX_DOCKERFILE_SIZE (16U << 20)
#define MAX_LOG_SIZE (8U << 20)
#define VERSION_TIMEOUT_MS 30000
#define CLEANUP_TIMEOUT_MS 10000

static const struct builder {
	const char *name;
	const char *variable;
	const char *verb;
	const char *pull_flags[3]; /* indexed by enum pull_policy; NULL for no flag */
	bool is_engine;		   /* vitro can run and import the images in its store */
} builders[] = {
	{ "docker", "VITRO_DOCKER", "build", { NULL, "--pull", NULL }, true },
	{ "podman", "VITRO_PODMAN", "build", { NULL, "--pull-always", "--pull-never" }, true },
	{ "buildah", "VITRO_BUILDAH", "bud", { NULL, "--pull-always", "--pull-never" }, false },
};

static const char *program_of(const struct builder *builder)
{
	return program_from_env(builder->variable, builder->name);
}

static bool builder_works(const struct builder *builder, struct buffer *failures)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = WORDS(program_of(builder), "version"), .timeout_ms = VERSION_TIMEOUT_MS
	};
	struct vitro_error failure = { 0 };
	const int status = subprocess_run(&call, &failure);

	if (status != 0 && status != VITRO_E_NO_SUCH_PATH)
		buffer_printf(failures, "; %s says: %s", builder->name,
			      status < 0 ? failure.message : buffer_text(&call.errors));
	return status == 0;
}

/* Chooses the engine's own builder if it has one, and otherwise the first builder that works. */
static int choose_builder(const struct engine *engine, const struct builder **chosen,
			  struct vitro_error *err)
{
	AUTO_BUFFER struct buffer failures = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(builders); i++) {
		*chosen = &builders[i];
		if ((!engine->builder || strcmp(engine->builder, builders[i].name) == 0) &&
		    builder_works(*chosen, &failures))
			return 0;
	}
	return with_hint(
		error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
			  "a Dockerfile needs docker, podman or buildah, and none of them %s%s",
			  failures.size ? "works" : "is installed", buffer_text(&failures)),
		err, "install one; or leave out -f, and vitro builds the target itself");
}

static int make_argv(const struct build_job *job, const struct builder *builder, const char *tag,
		     const char *context, struct strlist *argv)
{
	const char *pull = builder->pull_flags[spec_fetch_options(job->spec)->policy];
	const struct strlist *arguments = &job->build->arguments;

	TRY(strlist_add(argv, program_of(builder)));
	TRY(strlist_add(argv, builder->verb));
	TRY(strlist_add(argv, "--force-rm"));
	/*
	 * The cache of Podman 4.3 gives an ENV the value that an argument had in an earlier
	 * build.
	 */
	if (arguments->count > 0 && strcmp(builder->name, "podman") == 0)
		TRY(strlist_add(argv, "--layers=false"));
	if (pull)
		TRY(strlist_add(argv, pull));
	/* Both paths are made absolute, because a builder takes some other forms for URLs. */
	TRY(strlist_add(argv, "--file"));
	TRY(strlist_take(argv, realpath(job->build->dockerfile, NULL)));
	TRY(strlist_take(argv, format_text("--tag=%s", tag)));
	for (size_t i = 0; i < arguments->count; i++)
		TRY(strlist_take(argv, format_text("--build-arg=%s", arguments->items[i])));
	return strlist_add(argv, context);
}

static int append_output(struct buffer *log, struct capture *capture, uint64_t total)
{
	struct output output = { .total = total };
	int status = capture_finish(capture, &output);

	if (status == 0)
		status = job_log_output(log, &output);
	buffer_release(&output.bytes);
	return status;
}

static int collect_output(const struct build_job *job, int output, const struct strlist *secrets,
			  const char *activity)
{
	AUTO(capture_release)
	struct capture capture = { .limit = MAX_LOG_SIZE, .mask = { .secrets = secrets } };
	uint64_t total = 0;
	char block[16384];
	int status = 0;

	for (ssize_t size = 1; size > 0 && (status = job_progress(job, activity)) >= 0;) {
		if (wait_for_fd(output, POLLIN, clock_after_ms(100)) < 0)
			continue;
		size = read(output, block, sizeof(block));
		if (size < 0)
			return error_from_errno(job->err, "cannot read the builder's output");
		capture_feed(&capture, block, (size_t)size);
		total += (size_t)size;
	}
	return append_output(&job->outcome->log, &capture, total) < 0 ? error_no_memory(job->err)
								      : status;
}

static int run_builder(const struct build_job *job, const struct builder *builder,
		       const struct strlist *argv)
{
	AUTO_SUBPROCESS struct subprocess program = SUBPROCESS_INIT;
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_CLOSE int reader = -1, writer = -1;
	char activity[64];
	int status;

	snprintf(activity, sizeof(activity), "building with %s, outside vitro's limits",
		 builder->name);
	if (make_pipe(&reader, &writer) < 0 ||
	    buffer_printf(&job->outcome->log, "[vitro: %s]\n", activity) < 0 ||
	    (job->command && collect_env_values(&secrets, command_secret_env(job->command)) < 0))
		return error_from_errno(job->err, "cannot start %s", builder->name);
	TRY(subprocess_start(&program, (const char *const *)argv->items,
			     (const int[]){ -1, writer, writer }, true, job->err));
	close_fd(&writer);
	status = collect_output(job, reader, &secrets, activity);
	if (status < 0) {
		/* After SIGKILL, the builder would leave its containers behind. */
		syscall(SYS_pidfd_send_signal, program.pidfd, SIGINT, NULL, 0);
		subprocess_wait(&program, clock_after_ms(CLEANUP_TIMEOUT_MS), NULL);
		return status;
	}
	TRY(status = subprocess_wait(&program, NEVER, job->err));
	if (status == 0)
		return 0;
	return job_fail_target(job, BUILD_STEP_FAILED,
			       error_set(job->err, VITRO_E_BAD_INPUT,
					 "`%s %s` failed with status %d", builder->name,
					 builder->verb, status));
}

static void remove_copy(struct scratch *copy)
{
	const bool exists = copy->dir >= 0;

	scratch_release(copy);
	if (exists)
		scratch_sweep(NULL);
}

static int build_as(struct build_job *job, const struct builder *builder, const char *tag)
{
	const struct target *target = &job->outcome->target;
	AUTO_FREE char *context = path_clean(target->path, target->file ? ".." : ".");
	AUTO(remove_copy) struct scratch copy = SCRATCH_INIT;
	AUTO_STRLIST struct strlist argv = { 0 };

	TRY(context ? context_without_credentials(job, &copy, &context)
		    : error_no_memory(job->err));
	if (make_argv(job, builder, tag, context, &argv) < 0)
		return error_from_errno(job->err, "cannot start %s", builder->name);
	return run_builder(job, builder, &argv);
}

static int build_and_import(struct build_job *job, const struct builder *builder)
{
	const struct fetch_options *fetch = spec_fetch_options(job->spec);
	AUTO_FREE char *tag = NULL, *source = NULL;
	char id[ID_DIGITS + 1];
	int status;

	if (random_id(id) < 0)
		return error_from_errno(job->err, "cannot generate a temporary image name");
	if (builder->is_engine) {
		tag = format_text("localhost/vitro-import:%.16s", id);
		source = format_text("%s:%s", builder->name, tag ? tag : "");
	} else {
		source = format_text("%s/image.tar", job->outcome->directory);
		tag = format_text("oci-archive:%s", source ? source : "");
	}
	if (!tag || !source)
		return error_no_memory(job->err);
	status = build_as(job, builder, tag);
	if (status == 0)
		status = vitro_image_import(job->outcome->engine, source, job->name,
					    fetch->progress, fetch->context, job->err);
	if (builder->is_engine)
		vitro_image_remove(builder->name, tag, NULL);
	else
		unlink(source);
	return status;
}

/* `docker build` has no flag that keeps it from pulling. */
static int check_bases(const struct build_job *job, const struct builder *builder)
{
	AUTO_STRLIST struct strlist bases = { 0 };

	if (spec_fetch_options(job->spec)->policy != PULL_NEVER || builder->pull_flags[PULL_NEVER])
		return 0;
	if (dockerfile_base_images(buffer_text(&job->outcome->dockerfile), &job->build->arguments,
				   &bases) < 0)
		return error_no_memory(job->err);
	for (size_t i = 0; i < bases.count; i++) {
		struct digest id;
		const int status =
			image_reference_check(bases.items[i], job->err) < 0
				? VITRO_E_USAGE
				: images_find_id(builder->name, bases.items[i], &id, job->err);

		if (status < 0)
			return with_hint(
				status, job->err,
				"the Dockerfile names it, and with --pull never it must be there already");
	}
	return 0;
}

static int read_image_command(const struct build_job *job)
{
	const struct strlist name = { .items = (char **)WORDS(job->name), .count = 1 };
	struct target *target = &job->outcome->target;
	struct image_info info = { 0 };
	const int status = images_describe(job->outcome->engine, &name, &info, job->err);

	strlist_release(&target->command);
	target->command = info.command;
	return status;
}

int builder_run(struct build_job *job)
{
	struct build_outcome *outcome = job->outcome;
	const struct builder *builder;
	const struct engine *engine;

	if (read_file(AT_FDCWD, job->build->dockerfile, MAX_DOCKERFILE_SIZE, &outcome->dockerfile) <
	    0)
		return error_from_path(job->err, "cannot read %s", job->build->dockerfile);
	TRY(engine_find(spec_config(job->spec)->engine, &engine, job->err));
	if (!engine)
		engine = engine_at(0);
	TRY(choose_builder(engine, &builder, job->err));
	TRY(check_bases(job, builder));
	outcome->engine = engine->name;
	outcome->builder = builder->name;
	TRY(engine->builder ? build_as(job, builder, job->name) : build_and_import(job, builder));
	return read_image_command(job);
}
