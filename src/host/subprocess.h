/* Runs other programs, such as docker or a credential helper: by argv, never through a shell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

struct program {
	int pidfd; /* readable once it has ended */
	char name[64];
};

#define PROGRAM_INIT        \
	{                   \
		.pidfd = -1 \
	}
#define AUTO_PROGRAM AUTO(program_finish)

/* What the environment's `variable` names, or else `usual`. */
const char *program_named_by(const char *variable, const char *usual);
/* Looks on PATH, unless `name` has a slash. Fails with no_such_path. */
int program_find(const char *name, char **path, struct vitro_error *err);

/*
 * Finds argv[0] and starts it with the caller's environment, default signal handling, and no
 * descriptors but `streams`, of which a negative one stands for /dev/null. With `own_session`,
 * signals from the caller's terminal do not reach it.
 */
int program_start(struct program *program, const char *const *argv, const int streams[3],
		  bool own_session, struct vitro_error *err);
/*
 * Returns its exit code, or 128+N for signal N. Fails with transport at the deadline, and also if
 * the caller reaps all children or ignores SIGCHLD on a kernel before 6.15, which loses the status.
 */
int program_wait(struct program *program, uint64_t deadline, struct vitro_error *err);
/* Kills it if it has not been waited for. */
void program_finish(struct program *program);

/* One run to the end. Fields that are left zero mean no input, captured output and no deadline. */
struct program_call {
	const char *const *argv;
	const char *input;
	size_t input_size;
	const int *output_fd; /* takes stdout, in place of `output` */
	size_t output_limit;  /* more is too_large; 0 stands for 1 MiB */
	uint64_t timeout_ms;

	struct buffer output;
	struct buffer errors; /* the last few KiB of stderr, without the final newline */
};

#define AUTO_PROGRAM_CALL AUTO(program_call_release)

/* Returns as program_wait() does. */
int program_run(struct program_call *call, struct vitro_error *err);
void program_call_release(struct program_call *call);
