/* SHA-256 digests, which name everything in an image. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"

#define DIGEST_PREFIX "sha256:"
#define DIGEST_DIGITS 64

/* A digest is either empty or validated, so it is safe in a file name or a URL. */
struct digest {
	char hex[DIGEST_DIGITS + 1];
};

bool digest_is_hex(const char *text);
/* Parses "sha256:HEX". A NULL `text` is reported as an error. */
int digest_parse(const char *text, struct digest *digest, struct vitro_error *err);
/* `what` names the content in the error. */
int digest_expect(const struct digest *found, const struct digest *expected, const char *what,
		  struct vitro_error *err);

static inline bool digest_equal(const struct digest *one, const struct digest *other)
{
	return strcmp(one->hex, other->hex) == 0;
}

/* The functions below load libcrypto. */
struct hasher;

#define AUTO_HASHER AUTO(hasher_free)

int hasher_new(struct hasher **hasher, struct vitro_error *err);
/* `algorithm` is "SHA256", or "MD5" for the shorter digests that other programs have recorded. */
int hasher_new_of(const char *algorithm, struct hasher **hasher, struct vitro_error *err);
void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
/* Gives the digest of all that has been added. More may be added afterwards. */
int hasher_finish(struct hasher *hasher, struct digest *digest, struct vitro_error *err);
void hasher_free(struct hasher **hasher);

int digest_of(const void *bytes, size_t size, struct digest *digest, struct vitro_error *err);
