/* The internals of a sandbox spec, and the validation helpers that its setters share. */
#pragma once

#include <pthread.h>

#include "base/call_scope.h"
#include "base/text/set_text.h"
#include "engine/engine.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/spec/bound_secret.h"

struct wait_port {
	uint32_t port;
	uint64_t timeout_ms;
};

/* Caches the package managers' hosts. A query takes seconds, and one spec starts many sandboxes. */
struct known_mirrors {
	pthread_mutex_t lock;
	struct buffer question;
	struct strlist hosts;
};

struct vitro_spec {
	struct sandbox_config
		config;		 /* with mounts not yet resolved, and defaults not yet applied */
	struct call_scope scope; /* of every call that takes the spec */
	struct fetch_options fetch;
	struct known_mirrors
		*known_mirrors; /* allocated when the first package manager is allowed */
	struct strlist allowed_paths;
	struct bound_secrets bound_secrets;
	struct copy *copies;
	size_t copy_count;
	struct wait_port *wait_ports;
	size_t wait_port_count;
	uint64_t wait_timeout_ms; /* for a port that is added without one */
	char *name;
	bool image_command;
	bool is_derived; /* the engine sessions and `known_mirrors` are borrowed */
};

wire_codec sandbox_config_codec;
wire_codec copy_codec;
wire_codec wait_port_codec;

/* The returned spec owns nothing, so it can be filled with borrowed pointers. */
struct vitro_spec spec_defaults(void);
/* Gives the spec an empty cache of mirrors, unless it has one. */
int spec_add_mirror_cache(struct vitro_spec *spec);

int check_user(const char *user, struct vitro_error *err);
int check_name(const char *name, struct vitro_error *err);
/* Adds a read-only mount. `source` must be resolved. */
int add_share(struct sandbox_config *config, const char *source, const char *destination,
	      enum share_origin origin, struct vitro_error *err);
int add_copy(struct copy **copies, size_t *count, const char *from, const char *to,
	     struct vitro_error *err);
