/* Observes by polling, with no system call to watch: resource usage and processes' arguments. */
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "init/supervisor/observe/state.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

/* The gap between samples is a hundredth of the time so far: 580 in five minutes, 1,150 a day. */
#define SHORTEST_GAP (25 * MILLISECOND)
#define THINNING 100
#define EXEC_TIMEOUT SECOND

/*
 * The kernel reclaims the page cache before it kills anything, so it does not count as the
 * command's usage.
 */
static int64_t page_cache(const struct sandbox_cgroup *sandbox_cgroup)
{
	const bool is_v1 = sandbox_cgroup->version == 1;
	char text[4096];
	int64_t active;
	int64_t inactive;

	if (read_text(sandbox_cgroup->dirs[CG_MEMORY], "memory.stat", text, sizeof(text)) < 0)
		return 0;
	active = text_number(text, is_v1 ? "total_active_file " : "active_file ");
	inactive = text_number(text, is_v1 ? "total_inactive_file " : "inactive_file ");
	return active < 0 || inactive < 0 ? 0 : active + inactive;
}

static struct stats measure(const struct supervisor *sup, const struct child *child)
{
	struct sandbox_cgroup own = sup->options.sandbox_cgroup;
	struct process process;
	struct stats stats;
	int64_t before;

	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		own.dirs[i] = command_cgroup_dir(&child->cgroup, i);
	before = page_cache(&own);
	sandbox_cgroup_read_stats(&own, &stats);
	if (stats.memory_bytes < 0) {
		stats.memory_bytes = (int64_t)measure_memory(sup, NULL);
	} else {
		/*
		 * Read before and after, so that a cache that shrinks meanwhile does not show up as
		 * usage.
		 */
		const int64_t after = page_cache(&own);
		const int64_t cache = before > after ? before : after;

		stats.memory_bytes = stats.memory_bytes > cache ? stats.memory_bytes - cache : 0;
	}
	if (stats.cpu_ns < 0) {
		AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);

		stats.cpu_ns = (int64_t)sup->reaped_cpu_ns;
		while (process_scan_next(&scan, &process))
			stats.cpu_ns += (int64_t)process.cpu_ns;
	}
	return stats;
}

void sampler_take_sample(struct observer *observer, const struct supervisor *sup,
			 const struct child *child)
{
	const struct stats stats = measure(sup, child);
	const uint64_t now = clock_now();
	const uint64_t gap = (now - observer->queue.began) / THINNING;

	if (!observer->next_sample)
		observer->cpu_before = observer->cpu_so_far = stats.cpu_ns;
	/* A sum over processes dips while one is being reaped. */
	if (stats.cpu_ns > observer->cpu_so_far)
		observer->cpu_so_far = stats.cpu_ns;
	observer->next_sample = now + (gap > SHORTEST_GAP ? gap : SHORTEST_GAP);
	event_queue_add(&observer->queue,
			&(struct event){ .topic = TOPIC_SAMPLES,
					 .memory_bytes = stats.memory_bytes,
					 .cpu_ns = observer->cpu_so_far - observer->cpu_before });
}

static void report_with_argv(struct event_queue *queue, struct event event, const char *cmdline,
			     ssize_t size)
{
	event.flags |= size == SHOWN_ARGV - 1 ? EVENT_CUT : 0;
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(cmdline + at) + 1)
		if (strlist_add(&event.argv, cmdline + at) < 0)
			event.flags |= EVENT_CUT;
	event_queue_add(queue, &event);
	strlist_release(&event.argv);
}

bool unread_exec_begin(struct observer *observer, pid_t pid)
{
	struct unread_exec *exec = &observer->unread_exec;

	if (exec->pid == pid)
		return false;
	exec->pid = pid;
	exec->command = observer->command_count;
	exec->before_size = process_read(pid, "cmdline", exec->before, sizeof(exec->before));
	exec->give_up_at = clock_now() + EXEC_TIMEOUT;
	return true;
}

void unread_exec_follow(struct observer *observer)
{
	struct unread_exec *exec = &observer->unread_exec;
	char text[SHOWN_ARGV];
	ssize_t got;

	if (!exec->pid)
		return;
	got = process_read(exec->pid, "cmdline", text, sizeof(text));
	if (got > 0 && (got != exec->before_size || memcmp(text, exec->before, (size_t)got) != 0))
		report_with_argv(&observer->queue,
				 (struct event){ .topic = TOPIC_COMMANDS,
						 .flags = EVENT_AMENDS,
						 .command = exec->command },
				 text, got);
	else if (got >= 0 && clock_now() < exec->give_up_at)
		return;
	exec->pid = 0;
}

static void report_leftover(const struct process *process, struct event_queue *queue)
{
	struct event event = { .topic = TOPIC_LEFTOVERS,
			       .pid = process->pid,
			       .parent_pid = process->parent,
			       .command = process_mark(process->task) };
	char text[SHOWN_ARGV];
	ssize_t got = process_read(process->task, "cmdline", text, sizeof(text));

	/* In the middle of an exec, or of its exit, it has only a name. */
	if (got <= 0 && process_read(process->task, "comm", text, sizeof(text)) > 0)
		got = (ssize_t)strcspn(text, "\n");
	if (got <= 0)
		return;
	text[got] = '\0';
	report_with_argv(queue, event, text, got);
}

bool find_leftovers(const struct supervisor *sup, const struct child *child,
		    struct event_queue *queue)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;
	bool found = false;

	while (process_scan_next(&scan, &process)) {
		uint64_t tag;

		if (process.pid == child->pid || process.state == 'Z')
			continue;
		tag = process_tag(process.pid);
		/* One that has just ended may have left a child that the list does not have. */
		scan.missed_one |= tag == 0;
		if (tag == 0 || (tag != child->tag && tag >= sup->last_tag))
			continue;
		found = true;
		if (queue)
			report_leftover(&process, queue);
	}
	return found || scan.missed_one;
}
