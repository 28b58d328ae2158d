/* Loads the filters in a command's process, and passes their listener to the supervisor. */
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
	bool has_listener;
	bool awaits_tracer; /* the supervisor clears it */
	int listener_errno; /* the errno of a kernel that gave no listener */
	char workdir[PATH_MAX];
	char program[PATH_MAX]; /* the path that it is trying to execute */
};

struct shared_page *shared_page_create(void);
void shared_page_free(struct shared_page *shared_page);

/*
 * Loads the sandbox's filter. `shared_page` may be NULL. This and the next return 1 if they have
 * sent a listener over `socket`.
 */
int install_filter(struct shared_page *shared_page, const struct settings *settings, int socket,
		   struct vitro_error *err);
/* An observed command gets its listener only here, just before the exec. */
int install_observer_filter(struct shared_page *shared_page, const struct settings *settings,
			    int socket, struct vitro_error *err);
