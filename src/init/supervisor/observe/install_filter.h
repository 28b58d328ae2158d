/* The side of a command's own process, until it becomes a program that is observed. */
#pragma once

#include <limits.h>

#include "proto/messages.h"

/*
 * A page that the process shares with the supervisor until its exec. In a container the supervisor
 * cannot read the memory of that process, which is not dumpable.
 */
struct slate {
	/* From the supervisor. */
	uint32_t observe; /* 0 if no calls are to be watched */
	bool wants_no_aslr;
	/* From the process. */
	bool has_no_aslr;
	bool sends_listener; /* as the first message on its channel */
	int refusal;	     /* the errno of a kernel that gave no listener */
	char workdir[PATH_MAX];
	char program[PATH_MAX]; /* that it is trying */
};

struct slate *slate_create(void);
void slate_free(struct slate *slate);

/* Before the sandbox's filter. Returns the changes which that needs. `slate` may be NULL. */
unsigned subject_prepare(struct slate *slate);
/* Just before the exec: has its calls watched, if they are to be and can be. */
int subject_submit(struct slate *slate, const struct settings *settings, int channel,
		   struct vitro_error *err);
