/*
 * Prepares a one-shot sandbox for one trial, with an input that the program cannot modify and a log
 * directory whose name the input cannot guess. Neither needs a mount from the host.
 */
#pragma once

#include "proto/stage.h"
#include "sandbox/accessors/process.h"

#define STAGE_MAX_LOGS 64
#define STAGE_MAX_LOG_SIZE (1U << 20)

struct stage_input {
	const void *bytes;
	size_t size;
	const char *path; /* absolute and clean */
	bool may_move;	  /* use another path if this one is missing or not writable */
};

/* Both lists end with NULL. */
struct stage_extras {
	const char *const *hooks; /* the name and then the text of each file to put in `hooks` */
	const char *const *variables; /* the names of those to look up */
};

/* All paths are inside the sandbox. */
struct stage {
	char *logs;
	char *hooks;
	struct strlist variables; /* NAME=VALUE for the extras' variables that the sandbox sets */
	char *input;		  /* NULL if there is none */
	char *symbolizer; /* NULL if there is none, or if ASAN_SYMBOLIZER_PATH selects one */
	enum guard guard;
};

void stage_release(struct stage *stage);
/* Call this between pool_take() and process_start(). `input` may be NULL. */
int stage_prepare(struct stage *stage, struct vitro_process *process,
		  const struct stage_input *input, const struct stage_extras *extras,
		  struct vitro_error *err);
/*
 * Appends the masked logs in the order in which they were finished. Each is truncated to
 * STAGE_MAX_LOG_SIZE. Fails with VITRO_E_NO_SUCH_PATH if their directory is gone.
 */
int stage_read_logs(const struct stage *stage, const struct vitro_process *process,
		    struct buffer *text, bool *is_cut, struct vitro_error *err);

const char *guard_name(enum guard guard);
