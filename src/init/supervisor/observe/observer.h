/*
 * Watches one command for the supervisor, and tells the caller what it does.
 *
 *  workload ──a watched call──▶ kernel ──notifies──▶ observer ──events──▶ request socket
 *      ◀──── goes on, or EPERM for an escape ───────────┘
 *
 * It runs in the supervisor, which a workload cannot kill or stop. What it reads of a call is
 * evidence, and decides nothing: the answer depends on the call's number, but for one harmless
 * case. All functions take a NULL observer, for a command that is not observed.
 */
#pragma once

#include "base/event_loop.h"
#include "init/supervisor/notify/install_filter.h"

struct supervisor;
struct command;
struct observer;
struct task;
struct watched_call;

/*
 * Takes ownership of the spawn's argv and decoys. Borrows `shared_page`, and writes what to watch
 * into it.
 */
struct observer *observer_create(const struct supervisor *sup, struct spawn *spawn,
				 struct shared_page *shared_page);
void observer_free(struct observer *observer);

/* While it is, watched calls are left to wait. */
bool observer_is_full(const struct observer *observer);
/* Returns true if the call is to succeed without being made. */
bool observer_see_call(const struct command *command, struct task *task,
		       const struct watched_call *call);

void observer_watch(const struct command *command, struct loop *loop);
void observer_step(const struct supervisor *sup, const struct command *command,
		   const struct loop *loop);

/* Called when the command's process tree is about to be killed. */
void observer_before_kill(const struct supervisor *sup, const struct command *command);
/*
 * Returns whether the processes that an ended program left behind should get a moment longer to
 * reach their exec.
 */
bool observer_is_draining(const struct supervisor *sup, const struct command *command);
/* Closes the event queue. Returns whether all events have been sent. */
bool observer_finish(const struct supervisor *sup, const struct command *command);
/* Returns whether no event was lost. */
bool observer_is_complete(const struct observer *observer);
