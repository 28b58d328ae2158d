/* A cluster's webhooks and policies may change a pod as they admit it. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Refuses a pod that has come back with more than was asked for. Its program has not yet run. */
int admission_check(const json_t *asked, const json_t *admitted, struct vitro_error *err);
