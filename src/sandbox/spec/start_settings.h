/* Everything needed to start or restart one sandbox: a spec and a command, validated and merged. */
#pragma once

#include "sandbox/spec/command.h"
#include "sandbox/store/secret_digest.h"

struct recipe {
	struct blueprint blueprint;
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
};

#define AUTO_RECIPE AUTO(recipe_release)

/* `command` may be NULL. */
int recipe_make(struct recipe *recipe, const struct vitro_spec *spec,
		const struct vitro_command *command, bool long_lived, struct vitro_error *err);
/* Applies the image's defaults to whatever the user left unset. Later calls do nothing. */
int recipe_take_defaults(struct recipe *recipe, const struct image *image, struct vitro_error *err);
/* Builds the supervisor's settings, including the secrets. */
int recipe_settings(const struct recipe *recipe, struct settings *settings);
const char *recipe_image_name(const struct recipe *recipe);
int recipe_copy(struct recipe *recipe, const struct recipe *from);
void recipe_release(struct recipe *recipe);

/*
 * Only the names of secrets are stored, so that loading can read their values from the environment
 * again.
 */
int recipe_save(const struct recipe *recipe, int dir, struct vitro_error *err);
int recipe_load(struct recipe *recipe, int dir, bool is_to_run, struct vitro_error *err);
/* After this, `secret_env` holds only names, and placeholders stand where the values were. */
int recipe_load_without_secrets(struct recipe *recipe, int dir, struct vitro_error *err);
