/*
 * Tells whether the values of variables have changed, in a form that may be stored and shared.
 * Any such check can also test a guess. So this one is salted, slow and short, and it is of all the
 * values together: a guess has to get every one right.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define SALT_DIGITS 16
#define CHECK_DIGITS 5

/* In hex: the salt, and then the check. */
struct env_digest {
	char text[SALT_DIGITS + CHECK_DIGITS + 1];
};

/* `env` is sorted. With a NULL `earlier` the salt is new, and otherwise it is that digest's. */
int env_digest_make(const struct strlist *env, const char *earlier, struct env_digest *digest,
		    struct vitro_error *err);
