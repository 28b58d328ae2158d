#include "init/supervisor/limits/oom_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/serve_status.h"
#include "init/supervisor/state.h"

/* The alarm of cgroup v1 comes before the kill, so the count is watched closely for a while. */
#define ALERT (250 * MILLISECOND)
#define HIGH_ALERT (20 * MILLISECOND)
#define ALERT_TICK (MILLISECOND / 4)
#define POLL_TICK (20 * MILLISECOND)
/* How long a victim may take to free its memory and die. */
#define VICTIM_EXIT_TIME (2 * SECOND)

void oom_watch_open(struct supervisor *sup)
{
	const struct sandbox_cgroup *sandbox_cgroup = &sup->options.sandbox_cgroup;

	sup->oom.alarm = -1;
	if (sandbox_cgroup->dirs[CG_MEMORY] >= 0 && sandbox_cgroup->version == 2)
		sup->oom.alarm = openat(sandbox_cgroup->dirs[CG_MEMORY], "memory.events",
					O_RDONLY | O_CLOEXEC);
	else if (sandbox_cgroup->dirs[CG_MEMORY] >= 0)
		sup->oom.alarm = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
}

void oom_watch_add(struct supervisor *sup, const struct command_cgroup *cgroup)
{
	int dir = command_cgroup_dir(cgroup, CG_MEMORY);
	AUTO_CLOSE int oom_control = -1;
	char text[32];

	if (sup->oom.alarm < 0 || cgroup->sandbox_cgroup->version != 1)
		return;
	oom_control = openat(dir, "memory.oom_control", O_RDONLY | O_CLOEXEC);
	snprintf(text, sizeof(text), "%d %d", sup->oom.alarm, oom_control);
	if (oom_control < 0 || write_text(dir, "cgroup.event_control", text) < 0)
		close_fd(&sup->oom.alarm);
}

static bool is_polling(const struct supervisor *sup)
{
	return sup->options.sandbox_cgroup.dirs[CG_MEMORY] >= 0 &&
	       (sup->oom.alarm < 0 || sup->oom.alert_until) && commands_are_running(sup);
}

void oom_watch_watch(const struct supervisor *sup, struct loop *loop)
{
	loop_watch(loop, sup->oom.alarm,
		   sup->options.sandbox_cgroup.version == 2 ? POLLPRI : POLLIN);
	if (is_polling(sup))
		loop_wake_at(loop, sup->oom.next_poll);
}

bool oom_count_is_shared(const struct supervisor *sup)
{
	return sup->settings->persistent && limit_of(sup, VITRO_MEMORY)->enforcer == BY_ENGINE;
}

static void note_shared_count(struct supervisor *sup)
{
	struct oom_watch *watch = &sup->oom;
	const int64_t kills = status_oom_kills(sup);

	if (clock_now() > watch->claim_until)
		watch->unclaimed_kills = 0;
	if (kills <= watch->kills)
		return;
	watch->unclaimed_kills += kills - watch->kills;
	watch->kills = kills;
	watch->claim_until = clock_now() + VICTIM_EXIT_TIME;
}

static void attribute_kill(struct supervisor *sup, pid_t victim)
{
	const uint64_t tag = process_tag(victim);
	struct command *command;

	note_shared_count(sup);
	if (sup->oom.unclaimed_kills == 0 || tag == 0)
		return;
	sup->oom.unclaimed_kills--;
	LIST_FOREACH (command, &sup->commands, link)
		if (command->child.tag != tag &&
		    command->others_seen_killed < sup->oom.kills - command->sandbox_oom_kills)
			command->others_seen_killed++;
}

pid_t oom_watch_next_to_reap(struct supervisor *sup)
{
	siginfo_t child = { 0 };

	if (!oom_count_is_shared(sup) ||
	    waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 || child.si_pid == 0)
		return -1;
	if (child.si_code == CLD_KILLED && child.si_status == SIGKILL)
		attribute_kill(sup, child.si_pid);
	return child.si_pid;
}

static void note_survivors(struct supervisor *sup)
{
	struct command *command;

	if (oom_count_is_shared(sup))
		note_shared_count(sup);
	LIST_FOREACH (command, &sup->commands, link) {
		int64_t count = command->phase == COMMAND_RUNNING
					? command_cgroup_oom_kills(&command->child.cgroup)
					: 0;

		/*
		 * Read the count before the status. The kernel counts and signals under a lock that
		 * reading the status takes.
		 */
		if (count > command->oom_kills_survived && process_is_alive(command->child.pid))
			command->oom_kills_survived = count;
	}
}

/* Returns whether the alarm may be for a kill that is still to come. */
static bool read_alarm(struct supervisor *sup)
{
	struct oom_watch *watch = &sup->oom;
	char text[256];
	uint64_t notifications;

	if (sup->options.sandbox_cgroup.version == 2) {
		ssize_t got = pread(watch->alarm, text, sizeof(text) - 1, 0);
		int64_t count;

		text[got < 0 ? 0 : got] = '\0';
		count = text_number(text, "oom ");
		notifications = count > watch->times_out_of_memory;
		watch->times_out_of_memory = count;
		return notifications;
	}
	/* The eventfd is also signalled once for each cgroup that is removed. */
	if (read(watch->alarm, &notifications, sizeof(notifications)) < 0)
		return false;
	if (notifications <= watch->removals) {
		watch->removals -= notifications;
		return false;
	}
	watch->removals = 0;
	return true;
}

void oom_watch_step(struct supervisor *sup, const struct loop *loop)
{
	struct oom_watch *watch = &sup->oom;
	bool was_notified = loop_events(loop, watch->alarm);
	uint64_t now = clock_now();

	if (was_notified && read_alarm(sup))
		watch->alert_until = now + ALERT;
	if (now > watch->alert_until)
		watch->alert_until = 0;
	if (!was_notified && (!is_polling(sup) || now < watch->next_poll))
		return;
	note_survivors(sup);
	if (!watch->alert_until)
		watch->next_poll = now + POLL_TICK;
	else
		watch->next_poll =
			watch->alert_until - now > ALERT - HIGH_ALERT ? now : now + ALERT_TICK;
}
