/*
 * Everything that can affect a job's result, other than the job itself. Each record in a results
 * file stores it as "job.settings", so that a resumed run cannot mix the results of two
 * configurations.
 *
 * Each flag in effect has a short digest under the flag's name. Digests are stored, so later
 * releases must compute the same ones.
 */
#pragma once

#include "image/oci/reference.h"
#include "sandbox/pool/pool.h"
#include "workflow/scheduler/schedule.h"
#include "workflow/scheduler/tree_digest.h"
#include "json/text.h"

/* A zeroed struct is empty. */
struct run_settings {
	json_t *digests;
	json_t *newest;	      /* for each flag, its most recently changed file */
	json_t *first_result; /* the partial result of the run's first sandbox, or NULL */
	const char *engine;
	struct strlist env;	  /* includes the secrets */
	struct tree_reader files; /* add ignored files before run_settings_collect() */
};

/*
 * Call this once `pool` is primed. If the command is cancelled meanwhile, the settings are invalid.
 */
int run_settings_collect(struct run_settings *settings, const struct vitro_spec *spec,
			 const struct vitro_command *model, const struct vitro_pool *pool,
			 const struct vitro_schedule *schedule, struct vitro_error *err);
/* These add a workflow's own flags afterwards. A name may be repeated. NULL and 0 add nothing. */
int run_settings_add_text(struct run_settings *settings, const char *name, const char *text);
int run_settings_add_number(struct run_settings *settings, const char *name, uint64_t number);
/* Returns the same text for every spelling of an image's name, which may be NULL. */
const char *canonical_image_name(const char *image, struct reference *storage);
/* Adds an image's name as `flag`, and the content that it resolves to as "FLAG-content". */
int run_settings_add_image(struct run_settings *settings, const char *flag, const char *image,
			   struct vitro_error *err);

/* Fails, and says what changed, unless `record` from the file `path` has these settings. */
int run_settings_check(struct run_settings *settings, const json_t *record, const char *path,
		       struct vitro_error *err);
/* Completes `digests` for the new records. Call it after the last check. */
int run_settings_finish(struct run_settings *settings, struct vitro_error *err);
void run_settings_release(struct run_settings *settings);

/* The digest of the variables' values, which takes its salt from the earlier records. */
#define ENV_VALUES "env-values"
