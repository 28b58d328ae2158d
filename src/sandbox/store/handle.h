/* A handle to a persistent sandbox. It is tied to one run of that sandbox. */
#pragma once

#include "sandbox/accessors/sandbox.h"
#include "sandbox/store/record.h"

/* The state of a handle to an attached container, which has no stored directory or record. */
struct attachment {
	struct attached_container attached;
	struct scratch state;
	struct instance instance;
};

struct vitro_sandbox {
	const struct vitro_context *context;
	char id[ID_DIGITS + 1];
	char *name;
	int dir;
	int control_fd; /* -1 if it was not running; connected to that one run only */
	struct sandbox_record record;
	struct vitro_error *damage;    /* set instead of `record` if that cannot be loaded */
	struct attachment *attachment; /* NULL unless it is an attached container */
	struct instance *tie;	       /* set for a tied sandbox, which ends with the handle */
};

/* Refuses the operation `what` on an engine that discards a sandbox's files when it stops. */
int sandbox_check_keeps_files(const struct vitro_sandbox *sandbox, const char *what,
			      struct vitro_error *err);

/* After a failed start, sets the error's hint to the end of the sandbox's log, if there is one. */
void error_hint_from_log(int dir, struct vitro_error *err);
/* Returns the disk usage of the log in a sandbox's state directory, or -1. */
int64_t log_disk_bytes(int dir);

/*
 * Creates a handle that takes ownership of `instance`. The state directory must already contain its
 * record.
 */
int sandbox_tie(struct instance *instance, const struct scratch *state, struct vitro_sandbox **tied,
		struct vitro_error *err);
/* Fails for a tied sandbox, which only vitro_sandbox_free() can remove. */
int sandbox_check_untied(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Like vitro_sandbox_stop(). Requests that it interrupts are told the purpose. */
int sandbox_stop(const struct vitro_sandbox *sandbox, enum stop_purpose purpose, uint64_t grace_ms,
		 struct vitro_error *err);
bool sandbox_is_running(const struct vitro_sandbox *sandbox);
/*
 * Fails if the sandbox was removed, replaced or restarted since the handle was opened, or if vitro
 * did not start it.
 */
int sandbox_check_identity(const struct vitro_sandbox *sandbox, struct vitro_error *err);
int sandbox_check_damage(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Runs both of the checks above. */
int sandbox_check(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Fails if the sandbox is running under another protocol, and so can only be stopped. */
int sandbox_check_protocol(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Fails unless vitro started the sandbox, and its supervisor speaks this protocol. */
int sandbox_check_takes_requests(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/*
 * Returns the `status` of a request. If the control socket was closed, it reports the underlying
 * reason instead.
 */
int sandbox_explain_error(const struct vitro_sandbox *sandbox, int status, struct vitro_error *err);
