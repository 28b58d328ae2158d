/* One run of a sandbox, for as long as this process holds the connection to its keeper. */
#pragma once

#include "host/helper.h"
#include "host/scratch.h"
#include "sandbox/launch/trust.h"
#include "sandbox/spec/start_settings.h"

struct instance {
	const struct engine *engine;
	struct helper keeper;
	int control_fd;
	struct launched launched;
	struct port *ports; /* with the host ports that were actually bound */
	size_t port_count;
	int logs[2];		     /* for the main program's stdout and stderr */
	struct request secret_proxy; /* open only during the launch */
	struct trust trust;
};

#define INSTANCE_INIT                                                        \
	{                                                                    \
		.keeper = HELPER_INIT, .control_fd = -1, .logs = { -1, -1 }, \
		.secret_proxy = REQUEST_INIT                                 \
	}
#define AUTO_INSTANCE AUTO(instance_end)

/*
 * Starts a sandbox in the given state directory, whose lease the caller holds. On success the start
 * settings contain the chosen engine and the image's defaults. Without `takes_commands`, the
 * sandbox serves only file access. A one-shot sandbox may end up in a new state directory.
 */
int instance_launch(struct instance *instance, struct start_settings *startup,
		    const struct fetch_options *fetch, struct scratch *state, bool takes_commands,
		    struct vitro_error *err);
/* Runs a supervisor in a container that vitro did not create. `instance->engine` must be set. */
int instance_attach(struct instance *instance, const char *container, const struct scratch *state,
		    struct attached_container *attached, struct vitro_error *err);
/* Copies the spec's files into the sandbox. */
int instance_copy_files_in(const struct instance *instance, const struct vitro_spec *spec,
			   struct vitro_error *err);
/* Lets a persistent sandbox keep running without this process. */
void instance_commit(struct instance *instance);
/* Ends the sandbox unless it was committed, and waits until it has gone. */
void instance_end(struct instance *instance);

int control_connect(int dir);
/* The descriptor may be -1. */
bool control_is_open(int control_fd);
