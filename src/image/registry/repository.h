/* A single thread's client for one repository in a registry. It authenticates on demand. */
#pragma once

#include "image/oci/reference.h"
#include "image/registry/credentials.h"
#include "image/registry/http.h"

struct remote {
	const struct reference *reference; /* borrowed */
	struct progress_tracker *tracker;
	struct http *http;
	const char *scheme; /* NULL until a loopback registry has been probed for TLS */
	char *authorization;
	bool has_read_credentials;
	struct registry_credentials credentials;
	struct vitro_error
		credentials_error; /* reported only if the registry requires credentials */
};

#define AUTO_REMOTE AUTO(remote_close)

/* Both take a zeroed `remote`. A copy is for another thread, and inherits the authorization. */
int remote_open(struct remote *remote, const struct reference *reference,
		struct progress_tracker *tracker, struct vitro_error *err);
int remote_copy(struct remote *remote, const struct remote *from, struct vitro_error *err);
void remote_close(struct remote *remote);

/* Neither function verifies the digest. A NULL `digest` requests the reference's tag. */
int remote_get_manifest(struct remote *remote, const struct digest *digest, struct buffer *out,
			struct vitro_error *err);
int remote_get_blob(struct remote *remote, const struct digest *digest, http_sink *sink,
		    void *context, struct vitro_error *err);
