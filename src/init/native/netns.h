/*
 * A sandbox's network namespace. Making one is the slowest step of a start, and no mount needs it,
 * so the keeper has it made while PID 1 mounts.
 */
#pragma once

#include "base/error.h"

/* From outside: returns a new one that `userns` owns, with loopback up. */
int network_create(int userns, struct vitro_error *err);
/* From inside one that came with the clone. */
int network_raise_loopback(struct vitro_error *err);
