/* Detects changes that a cluster's webhooks and policies make to a pod during admission. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Rejects a pod that was admitted with more access than requested, before its program runs. */
int admission_check(const json_t *asked, const json_t *admitted, struct vitro_error *err);
