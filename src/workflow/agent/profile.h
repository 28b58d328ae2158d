/* Reads a profile, as schemas/agent-profile.schema.json describes it. Unknown keys are errors. */
#pragma once

#include "json/text.h"

/* `name` is that of a built-in profile, or a path. Every member of the result has its right type.
 */
int profile_load(const char *name, json_t **profile, struct vitro_error *err);
/* Makes the profile's limits the spec's defaults. */
int profile_set_limits(const json_t *profile, struct vitro_spec *spec, struct vitro_error *err);
