/* Everything needed to start or restart one sandbox: a spec and a command, validated and merged. */
#pragma once

#include "sandbox/spec/command.h"
#include "sandbox/store/secret_digest.h"

struct start_settings {
	struct sandbox_config config;
	struct strlist argv; /* the main program, or a one-shot sandbox's command */
	struct strlist secret_env;
	struct wait_port *wait_ports;
	size_t wait_port_count;
	bool wants_program;
	bool has_image_defaults;
	struct strlist image_argv;     /* the image's Entrypoint and Cmd */
	struct strlist literal_env;    /* the variables that a commit adds to the image's own */
	struct secret_digest *digests; /* one for each secret, computed by start_settings_save() */
	size_t digest_count;
	struct bound_secrets bound_secrets;
};

#define AUTO_START_SETTINGS AUTO(start_settings_release)

/* `command` may be NULL. */
int start_settings_make(struct start_settings *startup, const struct vitro_spec *spec,
			const struct vitro_command *command, bool persistent,
			struct vitro_error *err);
/* Applies the image's defaults to whatever the user left unset. Later calls do nothing. */
int start_settings_apply_image_defaults(struct start_settings *startup, const struct image *image,
					struct vitro_error *err);
/* Builds the supervisor's settings, including the secrets. */
int start_settings_for_supervisor(const struct start_settings *startup, bool is_isolated,
				  struct settings *settings);
/* Adds the host image's LANG. Programs complain about a missing locale, so there may be none. */
int add_host_locale(struct strlist *env);
const char *start_settings_image_name(const struct start_settings *startup);
int start_settings_copy(struct start_settings *startup, const struct start_settings *from);
void start_settings_release(struct start_settings *startup);

/*
 * Only the names of secrets are stored, so that loading can read their values from the environment
 * again.
 */
int start_settings_save(const struct start_settings *startup, int dir, struct vitro_error *err);
int start_settings_load(struct start_settings *startup, int dir, bool is_to_run,
			struct vitro_error *err);
/* After this, `secret_env` holds only names, and placeholders stand where the values were. */
int start_settings_load_without_secrets(struct start_settings *startup, int dir,
					struct vitro_error *err);
/* Writes back what start_settings_load_without_secrets() gave. */
int start_settings_store(const struct start_settings *stored, int dir, struct vitro_error *err);
