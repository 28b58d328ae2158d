/*
 * Detects changes to the values of variables, with a digest that is safe to store and share. Any
 * such digest can also be used to test a guess. This one is therefore salted, slow and short, and
 * covers all the values together, so that a guess must get every one right.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define SALT_DIGITS 16
#define CHECK_DIGITS 5

/* The salt followed by the check value, in hex. */
struct env_digest {
	char text[SALT_DIGITS + CHECK_DIGITS + 1];
};

/* `env` must be sorted. The salt is taken from the digest `earlier`, or is new if that is NULL. */
int env_digest_make(const struct strlist *env, const char *earlier, struct env_digest *digest,
		    struct vitro_error *err);
