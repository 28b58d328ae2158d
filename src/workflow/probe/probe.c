#include "workflow/probe/probe.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text/set_text.h"
#include "workflow/scheduler/schedule.h"

#define DEFAULT_OUT "workspace/raw/runtime"
/* Each job is a sandbox with its own memory limit, and most calls are short. */
#define MAX_DEFAULT_JOBS 8
#define MAX_PATTERN_LENGTH 2048

struct vitro_probe *vitro_probe_new(void)
{
	AUTO_FREE struct vitro_probe *probe = calloc(1, sizeof(*probe));
	const size_t cpus = schedule_defaults().parallel;

	if (!probe || !(probe->out = strdup(DEFAULT_OUT)))
		return NULL;
	probe->jobs = cpus < MAX_DEFAULT_JOBS ? cpus : MAX_DEFAULT_JOBS;
	return take_pointer(&probe);
}

void vitro_probe_free(struct vitro_probe *probe)
{
	if (!probe)
		return;
	for (size_t i = 0; i < probe->run_count; i++)
		strlist_release(&probe->runs[i]);
	free(probe->runs);
	free(probe->out);
	free(probe->target);
	strlist_release(&probe->paths);
	strlist_release(&probe->globs);
	strlist_release(&probe->skips);
	free(probe);
}

void vitro_probe_set_build(struct vitro_probe *probe, const struct vitro_build *build)
{
	probe->build = build;
}

int vitro_probe_set_target(struct vitro_probe *probe, const char *target, const char *type,
			   struct vitro_error *err)
{
	if (target && !target[0])
		return error_set(err, VITRO_E_USAGE, "the target is empty");
	if (type)
		TRY(target_type_parse(type, &probe->type, err));
	return set_text(&probe->target, target, err);
}

int vitro_probe_set_out(struct vitro_probe *probe, const char *dir, struct vitro_error *err)
{
	if (!dir[0])
		return error_set(err, VITRO_E_USAGE, "no directory is named");
	return set_text(&probe->out, dir, err);
}

void vitro_probe_set_keep(struct vitro_probe *probe, bool keep)
{
	probe->keep = keep;
}

int vitro_probe_set_parallel(struct vitro_probe *probe, uint64_t jobs, struct vitro_error *err)
{
	struct vitro_schedule schedule = { 0 };

	TRY(vitro_schedule_set_parallel(&schedule, jobs, err));
	probe->jobs = schedule.parallel;
	return 0;
}

int vitro_probe_add_run(struct vitro_probe *probe, const char *const *arguments,
			struct vitro_error *err)
{
	struct strlist *run = ARRAY_ADD(probe->runs, probe->run_count);

	return !run || strlist_add_all(run, arguments) < 0 ? error_no_memory(err) : 0;
}

static int add_pattern(struct strlist *list, const char *text, struct vitro_error *err)
{
	if (strlen(text) > MAX_PATTERN_LENGTH)
		return error_set(err, VITRO_E_TOO_LARGE, "it is longer than %d bytes",
				 MAX_PATTERN_LENGTH);
	return strlist_add(list, text) < 0 ? error_no_memory(err) : 0;
}

int vitro_probe_add_path(struct vitro_probe *probe, const char *path, struct vitro_error *err)
{
	if (path[0] != '/')
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a path", path), err,
				 "start it with a slash, as in /api/users");
	return add_pattern(&probe->paths, path, err);
}

int vitro_probe_add_extract(struct vitro_probe *probe, const char *glob, struct vitro_error *err)
{
	if (!glob[strspn(glob, "/")])
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' names no files", glob), err,
				 "write it as in '/app/**/*.json'");
	return add_pattern(&probe->globs, glob, err);
}

int vitro_probe_add_skip(struct vitro_probe *probe, const char *glob, struct vitro_error *err)
{
	if (!glob[0])
		return with_hint(error_set(err, VITRO_E_USAGE, "the glob is empty"), err,
				 "write it as in 'publish' or 'remote *'");
	return add_pattern(&probe->skips, glob, err);
}
