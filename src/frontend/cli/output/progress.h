/* A progress bar on stderr. Nothing is written if stderr is not a terminal. */
#pragma once

#include <vitro.h>

struct signals;

/* Must be zero-initialized. */
struct progress {
	const struct signals *signals; /* if set, a signal that cancels also stops the job */
	const char *noun;	       /* what is counted, or NULL for bytes */
	bool is_drawn;
	bool was_stopped;
};

/* Its context is a struct progress. */
vitro_progress progress_show;
