#pragma once

#include "sandbox/instance.h"
#include "sandbox/result.h"

struct vitro_process {
	struct request request;
	int door;     /* borrowed */
	int pipes[3]; /* the near ends; -1 once taken or ended */
	bool is_taken[3];
	uint64_t deadline; /* this side's own, behind the supervisor's */

	struct vitro_command *command; /* a copy */
	struct strlist secrets;
	struct vitro_result *result; /* in the making; NULL once it was waited for */
	const struct port *ports;    /* borrowed */
	size_t port_count;

	/* A one-shot sandbox belongs to its process. */
	struct instance instance;
	struct scratch site;
	bool borrows_from_host; /* ports, or folders to write in */
	bool is_winding_down;
};

int process_new(const struct vitro_command *command, struct vitro_process **created,
		struct vitro_error *err);
/* For the result. */
int process_describe(struct vitro_process *process, const struct engine *engine, const char *image,
		     const struct limit limits[LIMIT_COUNT], struct vitro_error *err);
/* `dir` is the sandbox's folder. */
int process_follow_network(struct vitro_process *process, uint32_t network, int dir,
			   struct vitro_error *err);
/* The process's `secrets` must be complete. */
int process_begin(struct vitro_process *process, int door, const struct spawn *spawn,
		  struct vitro_error *err);
/* Begins the command of a one-shot sandbox that has been made. */
int process_start(struct vitro_process *process, struct vitro_error *err);
/* Carries the streams until the command has ended, and fills in the result. */
int process_attend(struct vitro_process *process, struct vitro_error *err);
/* Waits and frees. */
int process_run_out(struct vitro_process *process, struct vitro_result **result,
		    struct vitro_error *err);

void process_free_pointer(struct vitro_process **process);
#define AUTO_PROCESS AUTO(process_free_pointer)
