/*
 * The life cycle of a container, from the sandbox config to removal. engine.h describes each
 * function.
 */
#pragma once

#include "engine/docker/client.h"
#include "engine/docker/container_record.h"
#include "engine/engine.h"

/*
 * Cached once the runtime has refused a CPU quota. The supervisor then finds no quota, and reports
 * that.
 */
#define NO_CPU_QUOTA_KEY "no cpu quota"
/* A marker in the sandbox's directory, which records that the client turned out to be remote. */
#define REMOTE_CLIENT_FILE "remote-client"

int container_find_image(const struct sandbox_config *config, const struct fetch_options *fetch,
			 int dir, struct image *image, struct vitro_error *err);
bool container_has_same_image(const struct engine *engine, const char *image, int dir);
int container_confirm_image(const struct engine *engine, int dir, struct vitro_error *err);
/* Evicts the cache entry that the record came from if it is stale, and returns whether it was. */
bool evict_stale_image(const struct client *client, const struct container_record *record);

int container_plan(const struct sandbox_config *config, const struct image *image, int dir,
		   pid_t keeper, struct plan *plan, struct vitro_error *err);
bool container_predates_relay(const struct engine *engine, int dir);
/* Sets the environment in which the keeper runs the client. */
int container_pass_environment(struct container_plan *plan, struct vitro_error *err);

bool container_recover(const struct engine *engine, const struct fetch_options *fetch,
		       const struct scratch *state, bool is_first, struct vitro_error *failure);
pid_t container_supervisor_pid(const struct engine *engine, const char *id);
int container_discard(const struct engine *engine, const struct scratch *state,
		      struct vitro_error *err);
int container_prepare_fork(const struct engine *engine, int parent_dir, int dir,
			   struct vitro_error *err);
int container_reset_files(const struct engine *engine, const struct scratch *state,
			  struct vitro_error *err);
/* Returns 0 if `id` is well formed and this VITRO_HOME has no such sandbox, and 1 otherwise. */
int sandbox_may_exist(const char *id, struct vitro_error *err);
int container_prune(const struct engine *engine, bool is_named, struct vitro_error *err);
