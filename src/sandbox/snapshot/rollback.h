/* Lets a caller that has read a sandbox's files make sure that no rollback has replaced them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct vitro_sandbox;

/* Sets a number that every rollback changes. */
int rollback_serial(int sandbox_dir, uint64_t *serial, struct vitro_error *err);
/* Fails unless the number is still `serial`. Otherwise rollbacks wait until rollback_allow(). */
int rollback_exclude(int sandbox_dir, uint64_t serial, int *lock, struct vitro_error *err);
void rollback_allow(int *lock);
/*
 * Has the next launch make a new container, with the files that the stopped sandbox has now. The
 * caller holds the transition lock.
 */
int rollback_to_present(const struct vitro_sandbox *sandbox, struct vitro_error *err);
