/* Calls the user's own docker or podman, and makes sense of how it fails. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/strlist.h"
#include "engine/docker/dialect.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct meter;

struct client {
	const struct dialect *dialect;
	char *path;
	bool is_hurried; /* it does not wait for a daemon that may be starting */
};

#define AUTO_CLIENT AUTO(client_close)

/* The program that `variable` names, or else `usual`, as an absolute path. */
int client_find_program(const char *variable, const char *usual, char **path,
			struct vitro_error *err);
int client_open(struct client *client, const char *engine, struct vitro_error *err);
void client_close(struct client *client);

/* Starts a command line with the program and `words`. */
int client_line(const struct client *client, const char *const *words, struct strlist *line);
int add_words(struct strlist *line, const char *const *words);

struct call {
	const char *const *words;
	const struct strlist *operands; /* follow the words; may be NULL, like the next three */
	const int *input_file;
	const int *output_fd; /* takes stdout, in place of `output` */
	struct meter *meter;  /* is asked whether to go on */
	bool is_long;	      /* it has no deadline */
	bool uses_registry;
	const char *scratch_id; /* for `cp -`: a scratch directory that can take what it leaves */

	struct buffer output; /* without the final newline */
};

#define AUTO_CALL AUTO(call_release)

/*
 * Succeeds if the client does. Faults that may pass are tried again three times. The code is
 * no_such_image or no_such_sandbox if the client says that what was named is missing.
 */
int client_call(const struct client *client, struct call *call, struct vitro_error *err);
void call_release(struct call *call);
/* A call whose output does not matter. */
int client_do(const struct client *client, const char *const *words, struct vitro_error *err);
/* A call that prints a name or an id on each line. Duplicates are dropped. */
int client_list(const struct client *client, const char *const *words, struct strlist *lines,
		struct vitro_error *err);
/* `kind` is "image", "container" or "volume". The second gives an array. */
int client_inspect(const struct client *client, const char *kind, const char *name, json_t **found,
		   struct vitro_error *err);
int client_inspect_all(const struct client *client, const char *kind, const struct strlist *names,
		       json_t **found, struct vitro_error *err);

/* 1 if the daemon is reached over a network, and otherwise 0. */
int client_is_remote(const struct client *client, struct vitro_error *err);
