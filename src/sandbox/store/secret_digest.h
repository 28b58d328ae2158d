/*
 * A stopped sandbox has no copy of its secrets, but a file's name may contain one. A salted 32-bit
 * digest can find the value in such a name, and is too short to reveal a long value.
 */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/strlist.h"
#include "base/wire.h"

struct secret_digest {
	char *name;
	uint64_t salt;
	uint32_t size; /* length of the trimmed value; 0 if it is short enough to guess */
	uint32_t digest;
};

wire_codec secret_digest_codec;

/* `variable` is NAME=VALUE. */
int secret_digest_make(struct secret_digest *digest, const char *variable);
/* Masks the secret in the paths of a diff's rows. */
int secret_digest_mask(const struct secret_digest *digest, json_t *changes);
