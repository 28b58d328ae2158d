/* A handle on one start of one long-lived sandbox. */
#pragma once

#include "sandbox/store/record.h"

/* What a handle on a container that vitro did not start has, in place of a directory and a record.
 */
struct attachment {
	struct stranger stranger;
	struct scratch site;
	struct instance instance;
};

struct vitro_sandbox {
	char id[ID_DIGITS + 1];
	char *name;
	int dir;
	int door; /* -1 if it was not running. It leads to that start and no other. */
	struct sandbox_record record;
	struct vitro_error *damage;    /* in place of the record */
	struct attachment *attachment; /* usually NULL */
	struct instance *tie;	       /* of a tied sandbox, which ends with it */
};

/* Refuses `what` on an engine whose files do not outlast a start. */
int sandbox_check_keeps_files(const struct vitro_sandbox *sandbox, const char *what,
			      struct vitro_error *err);
void sandbox_free_pointer(struct vitro_sandbox **sandbox);
#define AUTO_SANDBOX AUTO(sandbox_free_pointer)

/* For a start that has failed: makes the end of its log the hint, if there is any. */
void hint_with_log(int dir, struct vitro_error *err);
/* What the log in a sandbox's directory takes, or -1. */
int64_t log_disk_bytes(int dir);

/* A handle that takes over `instance`, whose record is in `site`. */
int sandbox_tie(struct instance *instance, const struct scratch *site, struct vitro_sandbox **tied,
		struct vitro_error *err);
/* Fails for a tied sandbox, which can be ended in one way only. */
int sandbox_check_untied(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* As vitro_sandbox_stop(). Requests that it cuts short are told the purpose. */
int sandbox_stop(const struct vitro_sandbox *sandbox, enum stop_purpose purpose, uint64_t grace_ms,
		 struct vitro_error *err);
bool sandbox_is_running(const struct vitro_sandbox *sandbox);
/*
 * Fails if the sandbox was removed, replaced or started again since the handle was made, and if it
 * is not vitro's own.
 */
int sandbox_check_identity(const struct vitro_sandbox *sandbox, struct vitro_error *err);
int sandbox_check_damage(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Both of those. */
int sandbox_check(const struct vitro_sandbox *sandbox, struct vitro_error *err);
/* Passes on the `status` of a request, with the true reason if its door was shut. */
int sandbox_explain(const struct vitro_sandbox *sandbox, int status, struct vitro_error *err);
