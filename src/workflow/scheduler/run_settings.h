/*
 * All that can change a job's result, other than the job itself. Each record in a results file has
 * it as "job.settings", so that a resumed run cannot mix the results of two configurations.
 *
 * There is a short digest for each flag that is in effect, under the flag's name. They are stored,
 * so later releases must give the same.
 */
#pragma once

#include "sandbox/pool/pool.h"
#include "workflow/scheduler/schedule.h"
#include "workflow/scheduler/tree_digest.h"
#include "json/text.h"

/* A zeroed struct is empty. */
struct run_settings {
	json_t *digests;
	json_t *newest;	      /* by flag: the one of its files that changed last */
	json_t *first_result; /* as far as the run's first sandbox tells it, or NULL */
	const char *engine;
	struct strlist env;	  /* with the secrets */
	struct tree_reader files; /* add what is to be ignored before run_settings_take() */
};

/* Once `pool` is primed. If the command's token fires meanwhile, the settings are of no use. */
int run_settings_take(struct run_settings *settings, const struct vitro_spec *spec,
		      const struct vitro_command *model, const struct vitro_pool *pool,
		      const struct vitro_schedule *schedule, struct vitro_error *err);
/* After that, for a workflow's own flags. A name may come again. NULL and 0 add nothing. */
int run_settings_add_text(struct run_settings *settings, const char *name, const char *text);
int run_settings_add_number(struct run_settings *settings, const char *name, uint64_t number);
/* Adds the name of an image as `flag`, and what the name stands for as "FLAG-content". */
int run_settings_add_image(struct run_settings *settings, const char *flag, const char *image,
			   struct vitro_error *err);

/* Fails, and names what has changed, unless a record in the file `path` has these settings. */
int run_settings_check(struct run_settings *settings, const json_t *record, const char *path,
		       struct vitro_error *err);
/* After the last check: completes `digests`, for the new records. */
int run_settings_finish(struct run_settings *settings, struct vitro_error *err);
void run_settings_release(struct run_settings *settings);

/* The digest of the variables' values, which takes its salt from the earlier records. */
#define ENV_VALUES "env-values"
