/* Runs the user's docker or podman client, and classifies its failures. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/strlist.h"
#include "engine/docker/dialect.h"

struct progress_tracker;

struct client {
	const struct dialect *dialect;
	char *path;
	bool fail_fast; /* do not wait for a daemon that may be starting */
};

#define AUTO_CLIENT AUTO(client_close)

/* Finds the absolute path of the program that `variable` names, or else of `default_name`. */
int client_find_program(const char *variable, const char *default_name, char **path,
			struct vitro_error *err);
int client_open(struct client *client, const char *engine, struct vitro_error *err);
void client_close(struct client *client);

/* Starts a command line with the program and `words`. */
int client_line(const struct client *client, const char *const *words, struct strlist *line);

struct client_call {
	const char *const *words;
	const struct strlist *operands; /* follow the words; may be NULL, like the next three */
	const int *input_file;
	const int *output_fd;		  /* receives stdout instead of `output` */
	struct progress_tracker *tracker; /* polled for cancellation */
	bool is_long;			  /* run without a timeout */
	bool uses_registry;
	const char *scratch_id; /* for `cp -`: the scratch directory for its temporary files */

	struct buffer output; /* without the final newline */
};

#define AUTO_CALL AUTO(call_release)

/*
 * Runs the client, and retries transient failures three times. Fails with no_such_image or
 * no_such_sandbox if the client reports that the named object does not exist.
 */
int client_call(const struct client *client, struct client_call *call, struct vitro_error *err);
void call_release(struct client_call *call);
/* Runs the client and discards its output. */
int client_do(const struct client *client, const char *const *words, struct vitro_error *err);
/* Collects the name or ID on each line of the output, without duplicates. */
int client_list(const struct client *client, const char *const *words, struct strlist *lines,
		struct vitro_error *err);
/* `kind` is "image", "container" or "volume". client_inspect_all() returns an array. */
int client_inspect(const struct client *client, const char *kind, const char *name, json_t **found,
		   struct vitro_error *err);
int client_inspect_all(const struct client *client, const char *kind, const struct strlist *names,
		       json_t **found, struct vitro_error *err);

/* Returns 1 if the daemon is reached over a network, and 0 otherwise. */
int client_is_remote(const struct client *client, struct vitro_error *err);
