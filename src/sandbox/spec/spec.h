#pragma once

#include <pthread.h>

#include "engine/engine.h"

struct copy {
	char *from;
	char *to;
	char *resolved; /* of a copy into a sandbox: where `from` led when it was named */
	/* A stream can be read only once, so it is kept in an open file, which `resolved` names. */
	bool is_stored;
	int file;
};

struct wait_port {
	uint32_t port;
	uint64_t timeout_ms;
};

/* What the package managers last said. Asking takes seconds, and a spec serves many sandboxes. */
struct known_mirrors {
	pthread_mutex_t lock;
	struct buffer question;
	struct strlist hosts;
};

struct vitro_spec {
	struct blueprint blueprint; /* with mounts not yet resolved, and defaults not yet applied */
	struct fetching fetching;
	struct known_mirrors *known_mirrors; /* set by the first package manager that is allowed */
	struct strlist allowed_paths;
	struct copy *copies;
	size_t copy_count;
	struct wait_port *wait_ports;
	size_t wait_port_count;
	char *name;
	bool image_command;
};

wire_codec copy_codec;
wire_codec wait_port_codec;

/* It owns nothing, and so can be filled with what is borrowed. */
struct vitro_spec spec_defaults(void);
/* A host port that the spec names, as opposed to leaving it to be picked; or 0. */
uint32_t spec_fixed_port(const struct vitro_spec *spec);

/* Replaces `*field` with a copy of `text`, which may be NULL. */
int set_text(char **field, const char *text, struct vitro_error *err);
int check_duration(const char *what, uint64_t ms, struct vitro_error *err);
int check_user(const char *user, struct vitro_error *err);
int check_name(const char *name, struct vitro_error *err);
int check_image(const char *image, struct vitro_error *err);
int add_copy(struct copy **copies, size_t *count, const char *from, const char *to,
	     struct vitro_error *err);
