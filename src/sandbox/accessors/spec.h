/* What workflows need of a spec, beyond the public header. */
#pragma once

#include "base/call_scope.h"
#include "base/handles.h"
#include "base/text/set_text.h"
#include "engine/engine.h"

struct copy {
	char *from;
	char *to;
	char *resolved; /* for a copy into a sandbox: what `from` resolved to when it was added */
	/*
	 * A stream can be read only once, so it is saved in an open file, which `resolved` names.
	 */
	bool is_stored;
	int file;
};

void sandbox_config_release(struct sandbox_config *config);
#define AUTO_SANDBOX_CONFIG AUTO(sandbox_config_release)

/* A public function that takes a spec enters this scope first. */
struct call_scope spec_scope(const struct vitro_spec *spec);
/* Returns the settings as they were given, with no defaults applied and no mounts resolved. */
const struct sandbox_config *spec_config(const struct vitro_spec *spec);
const char *spec_name(const struct vitro_spec *spec); /* NULL if it has none */
const struct fetch_options *spec_fetch_options(const struct vitro_spec *spec);
/* Appends NAME@HOST=VALUE for each host of each bound secret. */
int spec_list_bound_secrets(const struct vitro_spec *spec, struct strlist *list);
/* Returns NULL past the last copy. */
const struct copy *spec_copy_at(const struct vitro_spec *spec, size_t index);
/* Validates the spec, and returns the config of a one-shot sandbox for `command`. */
int spec_resolve_config(const struct vitro_spec *spec, const struct vitro_command *command,
			struct sandbox_config *config, struct vitro_error *err);

/*
 * Like vitro_spec_copy(), but the copy shares what `spec` has learnt about mirrors and clusters,
 * and so must not outlive it.
 */
struct vitro_spec *spec_derive(const struct vitro_spec *spec);
/*
 * Returns the spec of a tied sandbox with the same image, engine, user, limits and tools, but with
 * no network and none of the user's files.
 */
struct vitro_spec *spec_derive_bare(const struct vitro_spec *spec);
/* Removes the network, with the allowed hosts and the bound secrets. */
void spec_remove_network(struct vitro_spec *spec);
/* Replaces each writable mount with a copy of its source. */
int spec_copy_writable_mounts(struct vitro_spec *spec, struct vitro_error *err);
/* Keeps a start from running the image's command, and from waiting for a port. */
void spec_make_idle(struct vitro_spec *spec);
/* Drops the published ports. */
void spec_unpublish(struct vitro_spec *spec);
/* Like vitro_spec_set_image(), but it also replaces a root directory. */
int spec_replace_image(struct vitro_spec *spec, const char *image, struct vitro_error *err);
/* Copies the engine, the runtime, the limits, the pull policy and the progress callback. */
int spec_copy_runtime_settings(struct vitro_spec *spec, const struct vitro_spec *from,
			       struct vitro_error *err);

/* Calls the spec's progress callback, if it has one. Returns false if that asks to stop. */
bool spec_progress(const struct vitro_spec *spec, const char *activity);

/* Returns a host port that the spec fixes, or 0 if all are chosen automatically. */
uint32_t spec_fixed_port(const struct vitro_spec *spec);
int check_duration(const char *what, uint64_t ms, struct vitro_error *err);
int check_image(const char *image, struct vitro_error *err);

/* Returns whether a run can resume only if this setting has the same value as before. */
bool setting_is_compared(const struct vitro_setting *setting);
/*
 * Appends the texts that stand for the value of such a setting, and none if it is
 * unset, false or 0. Results files hold their digests, so they must never change.
 */
int setting_describe(const struct vitro_setting *setting, const struct sandbox_config *config,
		     struct strlist *values);
