/*
 * Installs the seccomp notification filter in a command's process, before it executes the program.
 */
#pragma once

#include <limits.h>

#include "proto/messages.h"

/*
 * A page that the process shares with the supervisor until its exec. In a container the supervisor
 * cannot read the memory of that process, which is not dumpable.
 */
struct shared_page {
	/* Written by the supervisor. */
	uint32_t observe; /* 0 if no calls are to be watched */
	bool wants_no_aslr;
	/* Written by the command's process. */
	bool has_no_aslr;
	bool sends_listener; /* as the first message on its channel */
	int listener_errno;  /* the errno of a kernel that gave no listener */
	char workdir[PATH_MAX];
	char program[PATH_MAX]; /* the path that it is trying to execute */
};

struct shared_page *shared_page_create(void);
void shared_page_free(struct shared_page *shared_page);

/*
 * Called before the sandbox's filter is loaded. Returns the changes that it needs. `shared_page`
 * may be NULL.
 */
unsigned observe_filter_prepare(struct shared_page *shared_page);
/* Called just before the exec. Installs the notification filter, if it is wanted and supported. */
int observe_filter_install(struct shared_page *shared_page, const struct settings *settings,
			   int channel, struct vitro_error *err);
