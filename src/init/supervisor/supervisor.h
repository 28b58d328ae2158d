/*
 * The supervisor: PID 1 of a sandbox. It starts programs, carries their streams, keeps their
 * deadlines, enforces the limits that the kernel does not, and reports what happened.
 *
 * It has one thread and never blocks on anything that a workload controls. Whatever might, such
 * as opening a file inside the sandbox, happens in a child. It only looks paths up, with O_PATH.
 */
#pragma once

#include "init/supervisor/files/file_view.h"
#include "init/supervisor/limits/cgroup.h"
#include "init/tunnel.h"
#include "proto/messages.h"

/* What an engine hands to the supervisor of a sandbox that it has made. */
struct supervisor_options {
	int owner;	/* a control socket; the sandbox ends when it closes */
	int control_fd; /* another, or a listening socket if the sandbox is persistent; or -1 */
	struct tunnel *tunnel; /* replaces both sockets */
	pid_t handoff_pid;     /* holds a pod's stream open, and is no part of the workload; or 0 */
	struct settings *settings;
	struct sandbox_cgroup sandbox_cgroup;
	struct file_view files;
	uint64_t tmpfs_capacity; /* if set, a tmpfs this full stands for the memory limit */
	bool is_confining; /* otherwise programs keep the supervisor's rights, and get no filter */
	bool has_one_id;   /* so chown cannot work */
	bool has_read_only_usr; /* it is a read-only mount, as the image `host` has it in a
				   container */
	/* Makes all of the file system read-only but `writable`. */
	int (*seal)(const struct file_view *files, const struct strlist *writable,
		    struct vitro_error *err);
	/* Mounts a file on itself, read-only. NULL where nothing can be mounted. */
	int (*make_read_only)(int file);
};

struct supervisor;

/* Does everything that can fail before the sandbox is ready. */
int supervisor_create(const struct supervisor_options *options, struct supervisor **created,
		      struct vitro_error *err);
/* Returns when the sandbox has stopped, and says why; or fails when its owner has gone. */
int supervisor_run(struct supervisor *sup, struct exit_reason *exit_reason);

/* Kills all remaining processes, for when the supervisor's exit would not do so. */
void supervisor_kill_all(struct supervisor *sup);
/*
 * Kills only the running commands, and keeps serving the processes that earlier ones left behind.
 */
void supervisor_detach(struct supervisor *sup);
