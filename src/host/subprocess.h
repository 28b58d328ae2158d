/* Runs other programs, such as docker or a credential helper: by argv, never through a shell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct subprocess {
	int pidfd; /* readable once it has ended */
	char name[64];
};

#define SUBPROCESS_INIT     \
	{                   \
		.pidfd = -1 \
	}
#define AUTO_SUBPROCESS AUTO(subprocess_finish)

/* Returns the value of the environment variable, or `usual` if it is unset or empty. */
const char *program_from_env(const char *variable, const char *usual);
/* Searches PATH, unless `name` contains a slash. Fails with VITRO_E_NO_SUCH_PATH. */
int program_find(const char *name, char **path, struct vitro_error *err);

/*
 * Finds argv[0] and starts it with the caller's environment, default signal handling, and no
 * descriptors but `streams`, of which a negative one stands for /dev/null. With `own_session`,
 * signals from the caller's terminal do not reach it.
 */
int subprocess_start(struct subprocess *program, const char *const *argv, const int streams[3],
		     bool own_session, struct vitro_error *err);
/*
 * Returns its exit code, or 128+N for signal N. Fails with VITRO_E_TRANSPORT at the deadline, and
 * also if the caller reaps all children or ignores SIGCHLD on a kernel before 6.15, which loses the
 * status.
 */
int subprocess_wait(struct subprocess *program, uint64_t deadline, struct vitro_error *err);
/* Kills and reaps the process, unless it has already been waited for. */
void subprocess_finish(struct subprocess *program);

/*
 * Describes a run to completion. Fields left zero mean no input, captured output and no deadline.
 */
struct subprocess_call {
	const char *const *argv;
	const char *input;
	size_t input_size;
	const int *output_fd; /* if set, receives stdout instead of `output` */
	size_t output_limit;  /* more fails with VITRO_E_TOO_LARGE; 0 means 1 MiB */
	uint64_t timeout_ms;

	struct buffer output;
	struct buffer errors; /* the last few KiB of stderr, without the final newline */
};

#define AUTO_SUBPROCESS_CALL AUTO(subprocess_call_release)

/* Returns the same values as subprocess_wait(). */
int subprocess_run(struct subprocess_call *call, struct vitro_error *err);
void subprocess_call_release(struct subprocess_call *call);
