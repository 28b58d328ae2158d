/* A command that runs in a sandbox, from its creation to its result. */
#pragma once

#include "sandbox/accessors/process.h"
#include "sandbox/launch/instance.h"
#include "sandbox/process/result.h"

struct vitro_process {
	const struct vitro_context *context;
	struct request request;
	int control_fd; /* borrowed */
	int pipes[3];	/* our ends; -1 once taken or closed */
	bool is_taken[3];
	bool is_spawned;     /* the caller gets the process, and may take its stdin */
	bool has_ended;	     /* the supervisor has reported the exit */
	uint64_t skipped[3]; /* what a detached command wrote before it was followed */
	uint64_t deadline;   /* our own deadline, later than the supervisor's */

	struct vitro_command *command; /* a copy */
	struct strlist secrets;
	struct bound_secrets bound_secrets; /* the sandbox's, with the values that are known here */
	struct vitro_result *result;	    /* being built; NULL after vitro_process_wait() */
	const struct port *ports;	    /* borrowed */
	size_t port_count;

	/* A one-shot sandbox belongs to its process. */
	struct instance instance;
	char *workdir; /* these two include the image's defaults; the user may be NULL */
	char *user;
	struct scratch state;
	bool holds_host_resources; /* it holds host ports or writable mounts */
	bool is_exiting;
	struct spawn spawn; /* what process_start() sends */
	/*
	 * An optional callback that runs after the command has ended, while its files still exist.
	 */
	int (*epilogue)(void *context, struct vitro_error *err);
	void *epilogue_context;
	void (*stderr_tap)(void *context, const char *bytes, size_t size); /* optional */
	void *stderr_tap_context;
};

int process_new(const struct vitro_command *command, struct vitro_process **created,
		struct vitro_error *err);
/* Records the engine, the image and the limits in the result. */
int process_describe(struct vitro_process *process, const struct engine *engine, const char *image,
		     const struct limit limits[LIMIT_COUNT], struct vitro_error *err);
/* `dir` is the sandbox's state directory. */
int process_track_connections(struct vitro_process *process, uint32_t network, int dir,
			      struct vitro_error *err);
/* Takes the values of bound secrets out of what process_begin() would send to the sandbox. */
int process_hide_bound_secrets(struct vitro_process *process, struct spawn *spawn,
			       struct vitro_error *err);
/* The process's `secrets` must be complete. */
int process_begin(struct vitro_process *process, int control_fd, const struct spawn *spawn,
		  struct vitro_error *err);
/* These two are the same for a detached command. They return once it is known to have started. */
int process_begin_detached(struct vitro_process *process, int control_fd, const struct spawn *spawn,
			   int *pid, struct vitro_error *err);
int process_begin_following(struct vitro_process *process, int control_fd, int pid, bool from_start,
			    struct vitro_error *err);
/* Reads what the supervisor has sent. Call it when the request socket is readable. */
int process_read_supervisor(struct vitro_process *process, struct vitro_error *err);
/* Relays the streams until the command has ended, and fills in the result. */
int process_relay_until_exit(struct vitro_process *process, struct vitro_error *err);
/* Waits for the process, and frees it whether or not that succeeds. */
int process_wait_and_free(struct vitro_process *process, struct vitro_result **result,
			  struct vitro_error *err);

/*
 * The steps of vitro_spawn() before process_start(): create a sandbox, and copy the spec's files
 * in. `program` is a borrowed descriptor of vitro-init, or -1.
 */
int process_create_sandbox(const struct vitro_spec *spec, const struct fetch_options *fetch,
			   const struct vitro_command *command, int program,
			   struct vitro_process **process, struct vitro_error *err);
int process_copy_files_in(struct vitro_process *process, const struct vitro_spec *spec,
			  struct vitro_error *err);
/*
 * Sets `spawn` from the command. It omits what the sandbox's settings already contain: the working
 * directory, the user, and the first `preset_count` variables.
 */
int process_set_spawn(struct vitro_process *process, const struct strlist *argv,
		      size_t preset_count, struct vitro_error *err);

void process_free_pointer(struct vitro_process **process);
#define AUTO_PROCESS AUTO(process_free_pointer)
