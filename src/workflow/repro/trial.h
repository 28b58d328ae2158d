/* Runs the target once and records what happened. The verdict is made elsewhere. */
#pragma once

#include "sandbox/pool/pool.h"
#include "sandbox/pool/stage.h"
#include "sandbox/process/capture.h"
#include "workflow/repro/fault.h"
#include "workflow/repro/options.h"
#include "workflow/repro/runtime_options.h"

/* The program under test: as it is, or with its fix. */
struct repro_target {
	const struct vitro_repro *repro;
	const struct vitro_command *command; /* has no timeout for a service */
	struct vitro_pool *pool;
	const struct vitro_spec *spec; /* that of the pool */
	const char *program;	       /* in place of argv[0], or NULL */
	bool is_fix;
	enum control control;
	uint64_t timeout_ms; /* these two are as the caller set them */
	uint64_t max_output;
	uint64_t linger_ms;    /* how long to watch an idle server after each connection */
	struct server *server; /* the running server in service mode, or NULL */
};

/* One connection to a service. */
struct exchange {
	bool has_connected;
	bool has_timed_out;
	bool has_died;
	struct output reply;
};

struct trial {
	struct vitro_result *result;	     /* NULL if a service kept running */
	struct vitro_result *stopped_server; /* for the output of a server that vitro killed */
	const struct vitro_process *process; /* until it has been waited for */
	struct stage stage;
	struct buffer log;
	bool log_is_cut;
	bool log_is_lost;
	struct seen_fault fault;
	bool is_exchange;
	struct exchange exchange;
};

#define AUTO_TRIAL AUTO(trial_release)

void trial_release(struct trial *trial);
/* `trial` starts zeroed. */
int trial_run(const struct repro_target *target, struct slice input, struct trial *trial,
	      struct vitro_error *err);

/*
 * Starts the program in a fresh sandbox, which the caller must return to the pool even on failure.
 * Waiting for the process puts the log into `trial`, which must not move until then.
 */
int trial_begin(const struct repro_target *target, struct slice input, struct trial *trial,
		struct vitro_process **process, struct vitro_error *err);
