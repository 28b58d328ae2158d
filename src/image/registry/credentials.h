/*
 * Finds what `podman login` or `docker login` saved for an image: in a file, or through a helper.
 */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "image/oci/reference.h"

/* If neither field is set, there are no credentials. */
struct registry_credentials {
	char *basic; /* USER:PASSWORD, in base64 */
	char *identity_token;
};

/* `credentials` must be zeroed. */
int registry_credentials_find(const struct reference *reference,
			      struct registry_credentials *credentials, struct vitro_error *err);
void registry_credentials_release(struct registry_credentials *credentials);
