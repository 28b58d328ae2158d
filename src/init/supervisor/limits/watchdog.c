#include "init/supervisor/limits/watchdog.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

#define SHORTEST_TICK (4 * MILLISECOND)
#define CPU_TICK (20 * MILLISECOND)
/* The polling interval when no rlimit backs up the process count. */
#define PIDS_TICK (20 * MILLISECOND)
#define LONGEST_TICK (200 * MILLISECOND)
/* How fast one CPU can touch fresh memory, in bytes a nanosecond. */
#define FILL_RATE 4
/* This much excess CPU time is tolerated, because /proc counts in hundredths of a second. */
#define CPU_SLACK (30 * (int64_t)MILLISECOND)
/* A workload this far over its share must be undoing its pauses. */
#define MAX_CPU_DEBT (3 * (int64_t)SECOND)

struct totals {
	uint64_t resident;
	uint64_t cpu_ns;
	uint64_t tasks;
};

static bool enforces(const struct supervisor *sup, enum vitro_limit limit)
{
	return limit_of(sup, limit)->enforcer == BY_WATCHDOG ||
	       limit_of(sup, limit)->enforcer == BY_RLIMIT;
}

static bool is_needed(const struct supervisor *sup)
{
	return enforces(sup, VITRO_MEMORY) || enforces(sup, VITRO_CPUS) ||
	       enforces(sup, VITRO_PIDS);
}

static struct totals take_totals(const struct supervisor *sup)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct totals totals = { .cpu_ns = sup->reaped_cpu_ns };
	struct process process;

	while (process_scan_next(&scan, &process)) {
		totals.resident += process.resident;
		totals.cpu_ns += process.cpu_ns;
		totals.tasks += process.threads;
	}
	return totals;
}

static uint64_t measure_unmapped(const struct supervisor *sup)
{
	uint64_t bytes = measure_unlinked_files(sup).in_memory;
	struct shm_info segments;
	struct statvfs space;

	for (size_t i = 0; i < sup->watchdog.tmpfs_count; i++)
		if (fstatvfs(sup->watchdog.tmpfs[i], &space) == 0)
			bytes += (space.f_blocks - space.f_bfree) * space.f_frsize;
	if (sup->pid == 1 && shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) >= 0)
		bytes += (segments.shm_rss + segments.shm_swp) * (uint64_t)getpagesize();
	return bytes;
}

static uint64_t kilobytes(const char *text, const char *key)
{
	int64_t count = text_number(text, key);

	return count < 0 ? 0 : (uint64_t)count * 1024;
}

uint64_t measure_memory(const struct supervisor *sup, pid_t *largest)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	uint64_t unmapped = measure_unmapped(sup);
	uint64_t own = 0;
	uint64_t shared = 0;
	uint64_t most = 0;
	struct process process;

	while (process_scan_next(&scan, &process)) {
		char text[2048];
		ssize_t got;

		/* Between vfork() and exec, a child has its parent's memory and none of its own. */
		if (syscall(SYS_kcmp, process.task, process.parent, KCMP_VM, 0, 0) == 0)
			continue;
		got = process_read(process.task, "smaps_rollup", text, sizeof(text));

		/* Pages are split among the processes that share them, as after a fork. */
		if (got > 0)
			own += kilobytes(text, "Pss_Anon:") + kilobytes(text, "SwapPss:");
		else if ((got < 0 && errno == EACCES) ||
			 access("/proc/self/smaps_rollup", F_OK) < 0)
			own += process.resident;
		shared += kilobytes(text, "Pss_Shmem:");
		if (largest && process.resident > most) {
			most = process.resident;
			*largest = process.pid;
		}
	}
	/* A mapped file of a tmpfs is in both, and nobody may be killed for being counted twice. */
	return own + (shared > unmapped ? shared : unmapped);
}

static void kill_for_memory(struct supervisor *sup, pid_t victim)
{
	uint64_t tag = process_tag(victim);
	struct command *command;

	if (!process_is_alive(victim) || kill(victim, SIGKILL) < 0)
		return;
	sup->retired_oom_kills++;
	LIST_FOREACH (command, &sup->commands, link) {
		if (sup->settings->persistent && command->child.tag != tag)
			continue;
		command->oom_kills++;
		command->reached[VITRO_MEMORY] = true;
		if (command->child.pid != victim && process_is_alive(command->child.pid))
			command->oom_kills_survived = command->oom_kills;
	}
}

/*
 * Returns a lower bound on the memory that is left. Measuring is slow, so a cheap estimate is tried
 * first.
 */
static uint64_t enforce_memory(struct supervisor *sup, uint64_t resident, uint64_t now)
{
	const uint64_t limit = limit_of(sup, VITRO_MEMORY)->value;
	struct watchdog *watchdog = &sup->watchdog;
	struct sysinfo machine = { 0 };
	struct command *command;
	pid_t largest = 0;
	uint64_t used;

	sysinfo(&machine);
	used = (uint64_t)machine.sharedram * machine.mem_unit;
	if (used > watchdog->shared_memory)
		watchdog->unmapped += used - watchdog->shared_memory;
	watchdog->shared_memory = used;
	if (resident + watchdog->unmapped <= limit && now < watchdog->next_measurement)
		return limit - resident - watchdog->unmapped;

	used = measure_memory(sup, &largest);
	/* A fork or an exit during a measurement can cause pages to be counted twice. */
	if (used > limit)
		used = measure_memory(sup, &largest);
	watchdog->unmapped = measure_unmapped(sup);
	watchdog->next_measurement = now + LONGEST_TICK + 20 * (clock_now() - now);
	LIST_FOREACH (command, &sup->commands, link)
		if (!sup->settings->persistent && used > command->peak_memory)
			command->peak_memory = used;
	if (used > limit && largest)
		kill_for_memory(sup, largest);
	return used < limit ? limit - used : 0;
}

/* Pauses the whole workload until it has used no more than its share. */
static void enforce_cpus(struct supervisor *sup, uint64_t cpu_ns, uint64_t now)
{
	uint64_t share = limit_of(sup, VITRO_CPUS)->value;
	struct watchdog *watchdog = &sup->watchdog;

	/* Only the workers that read the files run now, and no pause may end. */
	if (freeze_is_on(sup)) {
		/* A workload can cause the supervisor's own freeze, and must gain no time by it. */
		if (!sup->freeze.is_held)
			watchdog->cpu_ns = cpu_ns;
		return;
	}
	/* On that many CPUs it cannot be over, unless it has widened its affinity. */
	if (share == (uint64_t)CPU_COUNT(&sup->cpus) * MILLICPUS)
		share += share / 4;
	if (cpu_ns > watchdog->cpu_ns)
		watchdog->cpu_debt += (int64_t)(cpu_ns - watchdog->cpu_ns);
	watchdog->cpu_ns = cpu_ns;
	watchdog->cpu_debt -= (int64_t)((now - watchdog->last_poll) / MILLICPUS * share);
	if (watchdog->cpu_debt < -CPU_SLACK)
		watchdog->cpu_debt = -CPU_SLACK;

	if (watchdog->is_pausing && watchdog->cpu_debt > MAX_CPU_DEBT * get_nprocs()) {
		commands_kill_all(sup, KILL_REASON_CPUS);
		watchdog->cpu_debt = 0;
	}
	if (watchdog->cpu_debt > (watchdog->is_pausing ? 0 : CPU_SLACK)) {
		commands_mark_limit(sup, VITRO_CPUS);
		pause_workload(sup, &watchdog->pause);
		watchdog->is_pausing = true;
	} else if (watchdog->is_pausing) {
		pause_end(&watchdog->pause);
		watchdog->is_pausing = false;
	}
}

/* RLIMIT_NPROC counts each user apart, and root in the sandbox can be many users. */
static void enforce_pids(struct supervisor *sup, uint64_t tasks)
{
	const struct limit *limit = limit_of(sup, VITRO_PIDS);

	if (tasks >= limit->value)
		commands_mark_limit(sup, VITRO_PIDS);
	/* A count takes time, in which some end and others start. */
	if (tasks > limit->value + (limit->enforcer == BY_RLIMIT ? limit->value / 2 + 4 : 0))
		commands_kill_all(sup, KILL_REASON_PIDS);
}

int watchdog_open(struct supervisor *sup, struct vitro_error *err)
{
	const struct strlist *paths = &sup->options.files.tmpfs;
	struct watchdog *watchdog = &sup->watchdog;

	for (size_t i = 0; i < paths->count; i++) {
		int *fd = ARRAY_ADD(watchdog->tmpfs, watchdog->tmpfs_count);

		if (!fd || (*fd = open(paths->items[i], O_PATH | O_CLOEXEC)) < 0)
			return error_from_errno(err, "cannot open the tmpfs at %s",
						paths->items[i]);
	}
	return 0;
}

void watchdog_wake(struct supervisor *sup)
{
	struct watchdog *watchdog = &sup->watchdog;
	const uint64_t soon = clock_now() + (is_needed(sup) ? SHORTEST_TICK : SECOND);

	if (!sup->busy || soon < watchdog->next_poll)
		watchdog->next_poll = soon;
	if (!sup->busy) {
		watchdog->last_poll = clock_now();
		disk_watch_wake(sup);
	}
	sup->busy = true;
}

void watchdog_watch(const struct supervisor *sup, struct loop *loop)
{
	if (sup->busy && (is_needed(sup) || !commands_are_running(sup)))
		loop_wake_at(loop, sup->watchdog.next_poll);
}

static uint64_t poll_limits(struct supervisor *sup, uint64_t now)
{
	const struct totals totals = take_totals(sup);
	uint64_t tick = LONGEST_TICK;

	if (enforces(sup, VITRO_MEMORY))
		tick = enforce_memory(sup, totals.resident, now) / FILL_RATE /
		       (limit_of(sup, VITRO_CPUS)->value / MILLICPUS + 1);
	if (enforces(sup, VITRO_CPUS)) {
		if (tick > CPU_TICK && limit_of(sup, VITRO_CPUS)->value % MILLICPUS)
			tick = CPU_TICK;
		enforce_cpus(sup, totals.cpu_ns, now);
	}
	if (enforces(sup, VITRO_PIDS))
		enforce_pids(sup, totals.tasks);
	if (tick > PIDS_TICK && limit_of(sup, VITRO_PIDS)->enforcer == BY_WATCHDOG &&
	    sup->options.handoff_pid && commands_are_running(sup))
		tick = PIDS_TICK;
	if (tick > LONGEST_TICK)
		return LONGEST_TICK;
	return tick < SHORTEST_TICK ? SHORTEST_TICK : tick;
}

void watchdog_step(struct supervisor *sup)
{
	struct watchdog *watchdog = &sup->watchdog;
	uint64_t now = clock_now();
	uint64_t tick;

	if (!sup->busy || now < watchdog->next_poll)
		return;
	tick = is_needed(sup) ? poll_limits(sup, now) : SECOND;
	watchdog->last_poll = now;
	watchdog->next_poll = clock_now() + tick;
	sup->busy =
		watchdog->is_pausing || commands_are_running(sup) || workload_has_processes(sup);
}

void watchdog_check_now(struct supervisor *sup)
{
	if (sup->options.tmpfs_capacity && measure_unmapped(sup) >= sup->options.tmpfs_capacity)
		commands_mark_limit(sup, VITRO_MEMORY);
	/* The program that has just ended was one of them. */
	if (enforces(sup, VITRO_PIDS) &&
	    take_totals(sup).tasks + 1 >= limit_of(sup, VITRO_PIDS)->value)
		commands_mark_limit(sup, VITRO_PIDS);
	if (enforces(sup, VITRO_MEMORY) &&
	    measure_memory(sup, NULL) >= limit_of(sup, VITRO_MEMORY)->value)
		commands_mark_limit(sup, VITRO_MEMORY);
}
