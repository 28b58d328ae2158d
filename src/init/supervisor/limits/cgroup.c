#include "init/supervisor/limits/cgroup.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"

/* The CPU limits stay on the sandbox cgroup, and so does the count of throttled periods. */
static bool is_subdivided(const struct box *box, enum controller controller)
{
	if (box->dirs[controller] < 0)
		return false;
	return controller == CG_MEMORY || controller == CG_CPUACCT ||
	       (controller == CG_PIDS && box->version == 1);
}

int cell_dir(const struct cell *cell, enum controller controller)
{
	int leaf = cell->leaves[controller];

	return leaf >= 0 ? leaf : cell->box->dirs[controller];
}

static struct cell without_leaves(const struct box *box)
{
	struct cell cell = { .box = box };

	memset(cell.leaves, -1, sizeof(cell.leaves));
	return cell;
}

static pid_t clone_into(const struct cell *cell, uint64_t flags)
{
	struct clone_args args = { .flags = flags, .exit_signal = SIGCHLD };

	if (cell->box->version == 2) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = (uint64_t)cell_dir(cell, CG_CPUACCT);
	}
	return (pid_t)syscall(SYS_clone3, &args, sizeof(args));
}

pid_t cell_fork(const struct cell *cell)
{
	return cell->box->is_ours && cell->box->version == 2 ? clone_into(cell, 0) : fork();
}

int cell_enter(const struct cell *cell, struct vitro_error *err)
{
	const struct box *box = cell->box;

	if (!box->is_ours)
		return 0;
	/*
	 * "0" in `tasks` moves the calling thread without the kernel's global lock, which costs
	 * milliseconds. Where controllers share a hierarchy the last write counts, so leaves go
	 * last.
	 */
	for (int leaves = 0; leaves < 2 && box->version == 1; leaves++)
		for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
			if (box->dirs[i] >= 0 && (cell->leaves[i] >= 0) == leaves &&
			    write_text(cell_dir(cell, i), "tasks", "0") < 0)
				return error_from_errno(err, "cannot enter the sandbox's cgroup");
	if ((box->namespace >= 0 ? setns(box->namespace, CLONE_NEWCGROUP)
				 : unshare(CLONE_NEWCGROUP)) < 0)
		return error_from_errno(err, "cannot enter a cgroup namespace");
	return 0;
}

/* A namespace is rooted where its maker is, so a child that shares our descriptors makes it. */
static int make_namespace(struct box *box, struct vitro_error *err)
{
	AUTO_CLOSE int slot = open("/", O_PATH | O_CLOEXEC);
	const struct cell cell = without_leaves(box);
	pid_t pid = slot < 0 ? -1 : clone_into(&cell, CLONE_FILES);
	int status;

	if (pid == 0) {
		AUTO_CLOSE int made = -1;

		if (cell_enter(&cell, NULL) == 0)
			made = open("/proc/self/ns/cgroup", O_RDONLY | O_CLOEXEC);
		status = made < 0 || dup3(made, slot, O_CLOEXEC) < 0 ? errno : 0;
		close_fd(&made);
		_exit(status);
	}
	if (pid > 0 && waitpid(pid, &status, 0) == pid) {
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
		if (status == 0)
			box->namespace = take_fd(&slot);
	}
	return box->namespace < 0 ? error_from_errno(err, "cannot make a cgroup namespace") : 0;
}

int box_open(struct box *box, bool subdivide, struct vitro_error *err)
{
	box->namespace = -1;
	box->has_one_command = !subdivide;
	if (!subdivide || !box->is_ours || box->version == 0)
		return 0;
	TRY(make_namespace(box, err));
	if (box->version == 2 && box->dirs[CG_MEMORY] >= 0 &&
	    write_text(box->dirs[CG_MEMORY], "cgroup.subtree_control", "+memory") < 0)
		return error_from_errno(err, "cannot subdivide the sandbox's cgroup");
	return 0;
}

int cell_create(struct cell *cell, struct box *box, uint64_t memory, struct vitro_error *err)
{
	char text[24];
	int status = 0;

	*cell = without_leaves(box);
	if (box->namespace < 0)
		return 0;
	snprintf(cell->name, sizeof(cell->name), "%u", ++box->serial);
	for (enum controller i = 0; i < CONTROLLER_COUNT && status == 0; i++) {
		if (!is_subdivided(box, i))
			continue;
		if (mkdirat(box->dirs[i], cell->name, 0755) == 0 || errno == EEXIST)
			cell->leaves[i] = openat(box->dirs[i], cell->name, O_PATH | O_CLOEXEC);
		status = cell->leaves[i] < 0 ? -1 : 0;
	}
	/*
	 * The sandbox cgroup enforces the limit. This copy is for runtimes, which read only their
	 * own cgroup.
	 */
	snprintf(text, sizeof(text), "%llu", (unsigned long long)memory);
	if (status == 0 && cell->leaves[CG_MEMORY] >= 0)
		status = write_text(cell->leaves[CG_MEMORY],
				    box->version == 1 ? "memory.limit_in_bytes" : "memory.max",
				    text);
	if (status < 0) {
		status = error_from_errno(err, "cannot make a cgroup for the command");
		cell_remove(cell);
	}
	return status;
}

int cell_remove(struct cell *cell)
{
	if (!cell->name[0])
		return 0;
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		if (is_subdivided(cell->box, i) &&
		    unlinkat(cell->box->dirs[i], cell->name, AT_REMOVEDIR) < 0 && errno == EBUSY)
			return -1;
	close_fds(cell->leaves, CONTROLLER_COUNT);
	cell->name[0] = '\0';
	return 0;
}

static int64_t read_counter(const struct cell *cell, enum controller controller, const char *file_v1,
			   const char *file_v2, const char *key)
{
	int dir = cell_dir(cell, controller);

	return dir < 0 ? -1 : read_number(dir, cell->box->version == 1 ? file_v1 : file_v2, key);
}

static int64_t read_cpu_ns(const struct cell *cell)
{
	bool in_ns = cell->box->version == 1;
	int64_t used = read_counter(cell, CG_CPUACCT, "cpuacct.usage", "cpu.stat",
				   in_ns ? "" : "usage_usec ");

	return in_ns || used < 0 ? used : used * 1000;
}

static int64_t read_oom_kills(const struct cell *cell)
{
	return read_counter(cell, CG_MEMORY, "memory.oom_control", "memory.events", "oom_kill ");
}

static int64_t read_throttled(const struct cell *cell)
{
	return read_counter(cell, CG_CPU, "cpu.stat", "cpu.stat", "nr_throttled ");
}

static int64_t read_refused_forks(const struct cell *cell)
{
	return read_counter(cell, CG_PIDS, "pids.events", "pids.events", "max ");
}

/* Returns whether the counters of `controller` have never counted anything but this command. */
static bool is_fresh(const struct cell *cell, enum controller controller)
{
	return cell->leaves[controller] >= 0 || (cell->box->is_ours && cell->box->namespace < 0);
}

void cell_begin(struct cell *cell)
{
	if (!is_fresh(cell, CG_MEMORY))
		cell->before.oom_kills = read_oom_kills(cell);
	if (!is_fresh(cell, CG_CPU))
		cell->before.throttled = read_throttled(cell);
	if (!is_fresh(cell, CG_PIDS))
		cell->before.refused_forks = read_refused_forks(cell);
}

static int64_t since(int64_t before, int64_t now)
{
	return before < 0 || now < 0 ? -1 : now - before;
}

int64_t cell_oom_kills(const struct cell *cell)
{
	return since(cell->before.oom_kills, read_oom_kills(cell));
}

struct counters cell_counters(const struct cell *cell)
{
	return (struct counters){
		.cpu_ns = is_fresh(cell, CG_CPUACCT) ? read_cpu_ns(cell) : -1,
		.peak_memory = is_fresh(cell, CG_MEMORY) || cell->box->has_one_command
				       ? read_counter(cell, CG_MEMORY, "memory.max_usage_in_bytes",
						     "memory.peak", "")
				       : -1,
		.oom_kills = cell_oom_kills(cell),
		.throttled = since(cell->before.throttled, read_throttled(cell)),
		.refused_forks = cell->is_barred ? cell->refused_until_barred
						 : since(cell->before.refused_forks,
							 read_refused_forks(cell)),
	};
}

void box_read_stats(const struct box *box, struct stats *stats)
{
	const struct cell cell = without_leaves(box);

	stats->cpu_ns = read_cpu_ns(&cell);
	stats->memory_bytes =
		read_counter(&cell, CG_MEMORY, "memory.usage_in_bytes", "memory.current", "");
}

bool cell_signal(struct cell *cell, int number)
{
	AUTO_BUFFER struct buffer list = { 0 };
	int dir = -1;
	char *end;

	for (enum controller i = 0; i < CONTROLLER_COUNT && dir < 0; i++)
		dir = cell->leaves[i];
	/* Stop forks first, so that no new process is missing from the list. */
	if (number == SIGKILL && cell->box->version == 2) {
		write_text(dir, "cgroup.kill", "1");
	} else if (number == SIGKILL && cell->leaves[CG_PIDS] >= 0 && !cell->is_barred) {
		cell->refused_until_barred = read_refused_forks(cell);
		cell->is_barred = true;
		write_text(cell->leaves[CG_PIDS], "pids.max", "0");
	}
	if (read_file(dir, "cgroup.procs", SIZE_MAX, &list) < 0)
		return true;
	for (const char *at = buffer_text(&list);; at = end) {
		long pid = strtol(at, &end, 10);

		if (end == at)
			return list.size > 0;
		if (pid > 1)
			kill((pid_t)pid, number);
	}
}
