/* Names of images, as Docker writes them: [REGISTRY/]REPOSITORY[:TAG][@DIGEST]. */
#pragma once

#include <limits.h>

#include "image/oci/digest.h"

#define DEFAULT_REGISTRY "docker.io"
#define REFERENCE_MAX NAME_MAX
#define TAG_MAX 128

struct reference {
	char registry[REFERENCE_MAX + 1]; /* HOST[:PORT] */
	char repository[REFERENCE_MAX + sizeof("library/")];
	/* Exactly one of these is set. Beside a digest, a tag is only a comment. */
	char tag[TAG_MAX + 1];
	struct digest digest;
	/* The canonical short form of the reference, such as "alpine:latest". */
	char name[REFERENCE_MAX + 1];
};

int reference_parse(const char *text, struct reference *reference, struct vitro_error *err);
/* Parses the name of a new image, which cannot be a digest or "host". */
int reference_parse_new(const char *text, struct reference *reference, struct vitro_error *err);
/* Returns whether `text`, which may be NULL, is a spelling of `reference`. */
bool reference_matches(const struct reference *reference, const char *text);

/* Whether HOST[:PORT] is one of the default registry's several names. */
bool is_default_registry(const char *host);
/* The HOST[:PORT] that serves the reference's registry. */
const char *reference_server(const struct reference *reference);
