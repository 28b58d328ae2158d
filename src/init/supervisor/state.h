/* The state that the parts of the supervisor share. */
#pragma once

#include <sched.h>
#include <sys/queue.h>

#include "fs/passwd.h"
#include "init/supervisor/detached/detached.h"
#include "init/supervisor/dispatch.h"
#include "init/supervisor/exec/child.h"
#include "init/supervisor/exec/freeze.h"
#include "init/supervisor/limits/disk_watch.h"
#include "init/supervisor/limits/oom_watch.h"
#include "init/supervisor/limits/watchdog.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/network/addresses.h"
#include "init/supervisor/network/name_server.h"
#include "init/supervisor/notify/connect.h"
#include "init/supervisor/notify/deferred.h"
#include "init/supervisor/supervisor.h"
#include "init/supervisor/trace/tracer.h"

struct supervisor {
	struct supervisor_options options;
	const struct settings *settings;
	struct account account; /* of the sandbox's user */
	bool has_account;
	cpu_set_t cpus; /* that commands run on */
	bool sealed;	/* set-up has ended, so --read-only applies */

	struct dispatcher dispatcher;
	LIST_HEAD(, command) commands;
	struct detached_list detached;
	LIST_HEAD(, connection) connections;
	LIST_HEAD(, worker) workers;
	struct deferred_calls deferred;
	struct known_mount *mounts;
	size_t mount_count;
	struct child spare; /* prestarted; its pid is 0 if there is none */
	/* Not NULL if the spare was prepared for a command that runs without ASLR. */
	struct shared_page *spare_shared_page;
	bool wants_spare;
	uint64_t last_tag;
	pid_t pid;
	uint64_t started; /* its start time, in the units of struct process */
	struct timespec created;
	int child_signals;

	int proxy; /* its listener, or -1 */
	struct refusals refusals;
	struct name_server name_server;
	struct address_table addresses;
	struct kept_memory kept_memories[KEPT_MEMORIES];

	/* Whether the workload may have processes. While it has none, no timers run. */
	bool busy;
	struct watchdog watchdog;
	struct disk_watch disk;
	struct freeze freeze;
	struct tracer tracer;
	struct oom_watch oom;
	int64_t retired_oom_kills; /* of commands that are gone */
	uint64_t reaped_cpu_ns;
	uint64_t file_readers; /* how many workers were started that may read a workload's files */

	uint64_t expires_at;
	bool stopping;
	uint64_t kill_at;
	struct exit_reason exit_reason;
};

static inline const struct limit *limit_of(const struct supervisor *sup, enum vitro_limit limit)
{
	return &sup->settings->limits[limit];
}

/* Sends SIGTERM to everything, then SIGKILL, and then ends the sandbox. */
void supervisor_stop(struct supervisor *sup, enum exit_cause reason, uint64_t grace_ms);
