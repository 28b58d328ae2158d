/* What starts one sandbox, first or again: a spec and a command, checked and joined. */
#pragma once

#include "sandbox/spec/command.h"
#include "sandbox/store/secret_digest.h"

struct recipe {
	struct blueprint blueprint;
	struct strlist argv; /* of the main program, or of a one-shot sandbox's only one */
	struct strlist secret_env;
	struct wait_port *wait_ports;
	size_t wait_port_count;
	bool wants_program;
	bool has_image_defaults;
	struct strlist image_argv;     /* its Entrypoint and Cmd */
	struct strlist literal_env;    /* the variables that a commit adds to the image's own */
	struct secret_digest *digests; /* one for each secret, made when the recipe is saved */
	size_t digest_count;
};

#define AUTO_RECIPE AUTO(recipe_release)

/* `command` may be NULL. */
int recipe_make(struct recipe *recipe, const struct vitro_spec *spec,
		const struct vitro_command *command, bool long_lived, struct vitro_error *err);
/* Fills in what the user left open, once. */
int recipe_take_defaults(struct recipe *recipe, const struct image *image, struct vitro_error *err);
/* The supervisor's settings, with the secrets. */
int recipe_settings(const struct recipe *recipe, struct settings *settings);
const char *recipe_image_name(const struct recipe *recipe);
int recipe_copy(struct recipe *recipe, const struct recipe *from);
void recipe_release(struct recipe *recipe);

/* No secret is stored. Its name is, so that it can be taken from the environment again. */
int recipe_save(const struct recipe *recipe, int dir, struct vitro_error *err);
int recipe_load(struct recipe *recipe, int dir, bool is_to_run, struct vitro_error *err);
/* Its `secret_env` has names alone, and a placeholder stands where a value was. */
int recipe_load_without_secrets(struct recipe *recipe, int dir, struct vitro_error *err);
