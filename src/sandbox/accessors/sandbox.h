/* What workflows need of a sandbox that they have started, beyond the public header. */
#pragma once

#include "base/call_scope.h"
#include "base/handles.h"
#include "engine/engine.h"

const struct engine *sandbox_engine(const struct vitro_sandbox *sandbox);
const char *sandbox_image(const struct vitro_sandbox *sandbox);
const char *sandbox_workdir(const struct vitro_sandbox *sandbox);
uint32_t sandbox_network(const struct vitro_sandbox *sandbox);
/* Returns LIMIT_COUNT limits. */
const struct limit *sandbox_limits(const struct vitro_sandbox *sandbox);
bool sandbox_is_tied(const struct vitro_sandbox *sandbox);

/* A public function that takes a handle enters this scope first. */
struct call_scope sandbox_scope(const struct vitro_sandbox *sandbox);
/* Both descriptors are borrowed. An attached container has no directory, and gives -1. */
int sandbox_state_dir(const struct vitro_sandbox *sandbox);
int sandbox_control_fd(const struct vitro_sandbox *sandbox);
bool sandbox_is_connected(const struct vitro_sandbox *sandbox);

/* A stopped sandbox has been started for the call, without its workload. */
typedef int files_visitor(void *context, int control_fd, bool is_running, struct vitro_error *err);
/* Without `wait`, returns 1 if the sandbox is stopped and something else is using its files. */
int sandbox_with_files(const struct vitro_sandbox *sandbox, bool wait, files_visitor *visit,
		       void *context, struct vitro_error *err);

/* Returns whether the present files may have work on a project that has not been applied. */
typedef bool work_finder(int sandbox_dir, int control_fd);
int sandbox_snapshot(const struct vitro_sandbox *sandbox, const char *label, work_finder *has_work,
		     char **json, struct vitro_error *err);
bool sandbox_has_unapplied_snapshot(const struct vitro_sandbox *sandbox);

/* Returns whether `image` still names the sandbox's image. The engine must be able to tell. */
bool sandbox_has_same_image(const struct vitro_sandbox *sandbox, const char *image);

/*
 * Loads the config that the sandbox was started with, without the values of secrets, and appends
 * its image's Entrypoint and Cmd to `image_argv`. Either may be NULL.
 */
int sandbox_load_config(const struct vitro_sandbox *sandbox, struct sandbox_config *config,
			struct strlist *image_argv, struct vitro_error *err);

/* Like vitro_sandbox_restart(), but the sandbox gains the allowed hosts and tools of `added`. */
int sandbox_restart_with(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			 const struct sandbox_config *added, struct vitro_sandbox **restarted,
			 struct vitro_error *err);

/* Adds the id of each sandbox that vitro_sandbox_prune() would remove. `engine` may be NULL. */
int sandboxes_list_prunable(const struct engine *engine, struct strlist *ids,
			    struct vitro_error *err);
/* Appends NAME=PLACEHOLDER for each secret that is bound to a host. */
int sandbox_load_placeholders(const struct vitro_sandbox *sandbox, struct strlist *placeholders,
			      struct vitro_error *err);
/* Finds the home directory in the same way as the supervisor does for a command. */
int sandbox_find_home(const struct vitro_sandbox *sandbox, const struct settings *settings,
		      char **path, struct vitro_error *err);
