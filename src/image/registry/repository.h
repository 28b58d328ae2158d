/* One repository in a registry, as one thread talks to it. It logs in when it is asked to. */
#pragma once

#include "image/oci/reference.h"
#include "image/registry/credentials.h"
#include "image/registry/http.h"

struct remote {
	const struct reference *reference; /* borrowed */
	struct meter *meter;
	struct http *http;
	const char *scheme; /* NULL until a registry on loopback has shown which it speaks */
	char *authorization;
	bool sought_login;
	struct login login;
	struct vitro_error login_fault; /* matters only if the registry turns out to need a login */
};

#define AUTO_REMOTE AUTO(remote_close)

/* Both take a zeroed `remote`. A copy is for another thread, and starts out logged in. */
int remote_open(struct remote *remote, const struct reference *reference, struct meter *meter,
		struct vitro_error *err);
int remote_copy(struct remote *remote, const struct remote *from, struct vitro_error *err);
void remote_close(struct remote *remote);

/* Neither verifies what it gets. A NULL `digest` asks for the reference's tag. */
int remote_get_manifest(struct remote *remote, const struct digest *digest, struct buffer *out,
			struct vitro_error *err);
int remote_get_blob(struct remote *remote, const struct digest *digest, http_sink *sink,
		    void *context, struct vitro_error *err);
