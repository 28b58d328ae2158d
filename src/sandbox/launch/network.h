/* The library's side of a sandbox's network configuration. */
#pragma once

#include "engine/engine.h"
#include "sandbox/spec/start_settings.h"

/*
 * For each of the rules @npm, @pip and @apt, allows the hosts that this package manager uses in the
 * sandbox's image.
 */
int network_find_mirrors(struct start_settings *startup, const struct vitro_spec *spec,
			 struct vitro_error *err);
/* Tells the keeper and the supervisor what the sandbox may connect to. */
int network_plan(const struct engine *engine, const struct sandbox_config *config,
		 struct plan *plan, struct vitro_error *err);
bool is_package_manager(const char *rule);
/* Extends the allow-list of a sandbox that has run. */
int network_add_hosts(struct sandbox_config *config, const struct allow_list *added,
		      struct vitro_error *err);
