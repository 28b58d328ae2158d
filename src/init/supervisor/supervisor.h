/*
 * The supervisor: PID 1 of a sandbox. It starts programs, carries their streams, keeps their
 * deadlines, enforces the limits that the kernel does not, and reports what happened.
 *
 * It has one thread and never blocks on anything that a workload controls. Whatever might, such
 * as opening a path inside the sandbox, happens in a child.
 */
#pragma once

#include "init/supervisor/cell.h"
#include "init/supervisor/file_view.h"
#include "protocol/messages.h"

/* What an engine hands to the supervisor of a sandbox that it has made. */
struct premises {
	int owner; /* a door; the sandbox ends when it closes */
	int door;  /* another, or a listener for more if the sandbox is long-lived; or -1 */
	struct settings *settings;
	struct box box;
	struct file_view files;
	bool has_one_id; /* so chown cannot work */
	/* Makes all of the file system read-only but `writable`. */
	int (*seal)(const struct file_view *files, const struct strlist *writable,
		    struct vitro_error *err);
	/* Runs in each command's process before the program does. */
	int (*load_filter)(const struct settings *settings, struct vitro_error *err);
};

struct supervisor;

/* All that can fail before the sandbox is ready. */
int supervisor_create(const struct premises *premises, struct supervisor **created,
		      struct vitro_error *err);
/* Returns an exit status. Its last words on the owner's door are FRAME_FAREWELL. */
int supervisor_run(struct supervisor *sup);
