/*
 * A sandbox's network namespace. Making one is the slowest step of a start, and no mount needs it,
 * so the keeper has it made while PID 1 mounts.
 */
#pragma once

#include "proto/launch.h"

/*
 * Returns a new network namespace that `userns` owns, with loopback up. Called outside the sandbox.
 */
int netns_create(int userns, const struct id_map *groups, struct vitro_error *err);
/* Brings loopback up from inside, when PID 1 was cloned with its own network namespace. */
int netns_loopback_up(struct vitro_error *err);
