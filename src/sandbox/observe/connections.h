/* The connection attempts that a sandbox made while one command ran. */
#pragma once

#include "net/attempts.h"
#include "json/text.h"

struct connections {
	int file; /* -1 if the sandbox has no proxy */
	uint64_t first;
	struct attempt *attempts; /* the last ATTEMPTS_KEPT */
	size_t count;
	uint64_t omitted;
};

/* `dir` is the sandbox's state directory. */
int connections_begin(struct connections *connections, int dir, struct vitro_error *err);
/* Reads the attempts made since connections_begin(), and masks `secrets` in them. */
int connections_end(struct connections *connections, const struct strlist *secrets,
		    struct vitro_error *err);
/* Writes a message about the first refused connection, if there was one. */
void connections_explain(const struct connections *connections, char *message, size_t size);
json_t *connections_to_json(const struct connections *connections);
void connections_release(struct connections *connections);
