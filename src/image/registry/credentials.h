/* Finds what `docker login` saved for a registry: in Docker's config.json, or through a helper. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* If neither field is set, there are no credentials. */
struct registry_credentials {
	char *basic; /* USER:PASSWORD, in base64 */
	char *identity_token;
};

/* `registry` is HOST[:PORT], and `credentials` must be zeroed. */
int registry_credentials_find(const char *registry, struct registry_credentials *credentials,
			      struct vitro_error *err);
void registry_credentials_release(struct registry_credentials *credentials);
