/* Follows a pod until it runs, or until it is plain that it will not. */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/kubectl.h"
#include "host/program.h"

struct arrival {
	struct program watcher;
	int output;
	int errors;
	struct buffer text; /* the start of a line */
	json_t *pod;	    /* as last seen */
	bool is_deleted;
};

#define ARRIVAL_INIT                                                \
	{                                                           \
		.watcher = PROGRAM_INIT, .output = -1, .errors = -1 \
	}

int arrival_watch(struct arrival *arrival, const struct kubectl *kubectl, const char *name,
		  struct vitro_error *err);
int arrival_await(struct arrival *arrival, const struct kubectl *kubectl, const char *name,
		  const struct fetching *fetching, struct vitro_error *err);
void arrival_release(struct arrival *arrival);
