/* A sandbox's network, on the library's side. */
#pragma once

#include "sandbox/spec/start_settings.h"

/* For @npm, @pip and @apt among its rules, adds the hosts that these use in the recipe's image. */
int network_find_mirrors(struct recipe *recipe, const struct vitro_spec *spec,
			 struct vitro_error *err);
/* Fills in the keeper's part of the plan, and points the sandbox's environment at the proxy. */
int network_plan(const struct blueprint *blueprint, struct plan *plan, struct vitro_error *err);
bool is_package_manager(const char *rule);
