/*
 * The kernel counts OOM kills, but does not say whom it killed. So whenever the count rises, this
 * notes which programs are still alive. One that later dies of SIGKILL was the victim only if the
 * count has risen again since then.
 */
#pragma once

#include "base/event_loop.h"
#include "init/supervisor/limits/cgroup.h"

struct supervisor;

struct oom_watch {
	int alarm; /* -1 if the count has to be polled */
	int64_t times_out_of_memory;
	uint64_t removals; /* of watched cgroups, whose notifications are still to come */
	uint64_t alert_until;
	uint64_t next_poll;

	/* These are used when the whole sandbox shares one count. */
	int64_t kills;
	int64_t unclaimed_kills; /* the latest of them, whose victims have not been seen */
	uint64_t claim_until;
};

void oom_watch_open(struct supervisor *sup);
void oom_watch_add(struct supervisor *sup, const struct command_cgroup *cgroup);
void oom_watch_watch(const struct supervisor *sup, struct loop *loop);
void oom_watch_step(struct supervisor *sup, const struct loop *loop);
/* Returns whether the kills of all commands, and of what they left behind, are in one count. */
bool oom_count_is_shared(const struct supervisor *sup);
/*
 * Returns what to wait for next: a PID, or -1 for any. With a shared count, a child that has died
 * of SIGKILL just as that rose is taken for the victim, while its tag can still be read.
 */
pid_t oom_watch_next_to_reap(struct supervisor *sup);
