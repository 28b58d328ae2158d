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
static bool is_subdivided(const struct sandbox_cgroup *sandbox_cgroup, enum controller controller)
{
	if (sandbox_cgroup->dirs[controller] < 0)
		return false;
	return controller == CG_MEMORY || controller == CG_CPUACCT ||
	       (controller == CG_PIDS && sandbox_cgroup->version == 1);
}

int command_cgroup_dir(const struct command_cgroup *cgroup, enum controller controller)
{
	int leaf = cgroup->leaves[controller];

	return leaf >= 0 ? leaf : cgroup->sandbox_cgroup->dirs[controller];
}

static struct command_cgroup without_leaves(const struct sandbox_cgroup *sandbox_cgroup)
{
	struct command_cgroup cgroup = { .sandbox_cgroup = sandbox_cgroup };

	memset(cgroup.leaves, -1, sizeof(cgroup.leaves));
	return cgroup;
}

static pid_t clone_into(const struct command_cgroup *cgroup, uint64_t flags)
{
	struct clone_args args = { .flags = flags, .exit_signal = SIGCHLD };

	if (cgroup->sandbox_cgroup->version == 2) {
		args.flags |= CLONE_INTO_CGROUP;
		args.cgroup = (uint64_t)command_cgroup_dir(cgroup, CG_CPUACCT);
	}
	return (pid_t)syscall(SYS_clone3, &args, sizeof(args));
}

pid_t command_cgroup_fork(const struct command_cgroup *cgroup)
{
	return cgroup->sandbox_cgroup->is_ours && cgroup->sandbox_cgroup->version == 2
		       ? clone_into(cgroup, 0)
		       : fork();
}

int command_cgroup_enter(const struct command_cgroup *cgroup, struct vitro_error *err)
{
	const struct sandbox_cgroup *sandbox_cgroup = cgroup->sandbox_cgroup;

	if (!sandbox_cgroup->is_ours)
		return 0;
	/*
	 * "0" in `tasks` moves the calling thread without the kernel's global lock, which costs
	 * milliseconds. Where controllers share a hierarchy the last write counts, so leaves go
	 * last.
	 */
	for (int leaves = 0; leaves < 2 && sandbox_cgroup->version == 1; leaves++)
		for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
			if (sandbox_cgroup->dirs[i] >= 0 && (cgroup->leaves[i] >= 0) == leaves &&
			    write_text(command_cgroup_dir(cgroup, i), "tasks", "0") < 0)
				return error_from_errno(err, "cannot enter the sandbox's cgroup");
	if ((sandbox_cgroup->namespace >= 0 ? setns(sandbox_cgroup->namespace, CLONE_NEWCGROUP)
					    : unshare(CLONE_NEWCGROUP)) < 0)
		return error_from_errno(err, "cannot enter a cgroup namespace");
	return 0;
}

/* A namespace is rooted where its maker is, so a child that shares our descriptors makes it. */
static int make_namespace(struct sandbox_cgroup *sandbox_cgroup, struct vitro_error *err)
{
	AUTO_CLOSE int slot = open("/", O_PATH | O_CLOEXEC);
	const struct command_cgroup cgroup = without_leaves(sandbox_cgroup);
	pid_t pid = slot < 0 ? -1 : clone_into(&cgroup, CLONE_FILES);
	int status;

	if (pid == 0) {
		AUTO_CLOSE int made = -1;

		if (command_cgroup_enter(&cgroup, NULL) == 0)
			made = open("/proc/self/ns/cgroup", O_RDONLY | O_CLOEXEC);
		status = made < 0 || dup3(made, slot, O_CLOEXEC) < 0 ? errno : 0;
		close_fd(&made);
		_exit(status);
	}
	if (pid > 0 && waitpid(pid, &status, 0) == pid) {
		errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
		if (status == 0)
			sandbox_cgroup->namespace = take_fd(&slot);
	}
	return sandbox_cgroup->namespace < 0
		       ? error_from_errno(err, "cannot make a cgroup namespace")
		       : 0;
}

int sandbox_cgroup_open(struct sandbox_cgroup *sandbox_cgroup, bool subdivide,
			struct vitro_error *err)
{
	sandbox_cgroup->namespace = -1;
	sandbox_cgroup->has_one_command = !subdivide;
	if (!subdivide || !sandbox_cgroup->is_ours || sandbox_cgroup->version == 0)
		return 0;
	TRY(make_namespace(sandbox_cgroup, err));
	if (sandbox_cgroup->version == 2 && sandbox_cgroup->dirs[CG_MEMORY] >= 0 &&
	    write_text(sandbox_cgroup->dirs[CG_MEMORY], "cgroup.subtree_control", "+memory") < 0)
		return error_from_errno(err, "cannot subdivide the sandbox's cgroup");
	return 0;
}

int command_cgroup_create(struct command_cgroup *cgroup, struct sandbox_cgroup *sandbox_cgroup,
			  uint64_t memory, struct vitro_error *err)
{
	char text[24];
	int status = 0;

	*cgroup = without_leaves(sandbox_cgroup);
	if (sandbox_cgroup->namespace < 0)
		return 0;
	snprintf(cgroup->name, sizeof(cgroup->name), "%u", ++sandbox_cgroup->serial);
	for (enum controller i = 0; i < CONTROLLER_COUNT && status == 0; i++) {
		if (!is_subdivided(sandbox_cgroup, i))
			continue;
		if (mkdirat(sandbox_cgroup->dirs[i], cgroup->name, 0755) == 0 || errno == EEXIST)
			cgroup->leaves[i] =
				openat(sandbox_cgroup->dirs[i], cgroup->name, O_PATH | O_CLOEXEC);
		status = cgroup->leaves[i] < 0 ? -1 : 0;
	}
	/*
	 * The sandbox cgroup enforces the limit. This copy is for runtimes, which read only their
	 * own cgroup.
	 */
	snprintf(text, sizeof(text), "%llu", (unsigned long long)memory);
	if (status == 0 && cgroup->leaves[CG_MEMORY] >= 0)
		status = write_text(cgroup->leaves[CG_MEMORY],
				    sandbox_cgroup->version == 1 ? "memory.limit_in_bytes"
								 : "memory.max",
				    text);
	if (status < 0) {
		status = error_from_errno(err, "cannot make a cgroup for the command");
		command_cgroup_remove(cgroup);
	}
	return status;
}

int command_cgroup_remove(struct command_cgroup *cgroup)
{
	if (!cgroup->name[0])
		return 0;
	for (enum controller i = 0; i < CONTROLLER_COUNT; i++)
		if (is_subdivided(cgroup->sandbox_cgroup, i) &&
		    unlinkat(cgroup->sandbox_cgroup->dirs[i], cgroup->name, AT_REMOVEDIR) < 0 &&
		    errno == EBUSY)
			return -1;
	close_fds(cgroup->leaves, CONTROLLER_COUNT);
	cgroup->name[0] = '\0';
	return 0;
}

static int64_t read_counter(const struct command_cgroup *cgroup, enum controller controller,
			    const char *file_v1, const char *file_v2, const char *key)
{
	int dir = command_cgroup_dir(cgroup, controller);

	return dir < 0 ? -1
		       : read_number(dir, cgroup->sandbox_cgroup->version == 1 ? file_v1 : file_v2,
				     key);
}

static int64_t read_cpu_ns(const struct command_cgroup *cgroup)
{
	bool in_ns = cgroup->sandbox_cgroup->version == 1;
	int64_t used = read_counter(cgroup, CG_CPUACCT, "cpuacct.usage", "cpu.stat",
				    in_ns ? "" : "usage_usec ");

	return in_ns || used < 0 ? used : used * 1000;
}

static int64_t oom_kills_in(int dir, uint32_t version)
{
	const char *file = version == 1 ? "memory.oom_control" : "memory.events";

	return dir < 0 ? -1 : read_number(dir, file, "oom_kill ");
}

int64_t sandbox_cgroup_oom_kills(const struct sandbox_cgroup *sandbox_cgroup)
{
	return oom_kills_in(sandbox_cgroup->dirs[CG_MEMORY], sandbox_cgroup->version);
}

static int64_t read_oom_kills(const struct command_cgroup *cgroup)
{
	return oom_kills_in(command_cgroup_dir(cgroup, CG_MEMORY), cgroup->sandbox_cgroup->version);
}

static int64_t read_throttled(const struct command_cgroup *cgroup)
{
	return read_counter(cgroup, CG_CPU, "cpu.stat", "cpu.stat", "nr_throttled ");
}

static int64_t read_refused_forks(const struct command_cgroup *cgroup)
{
	return read_counter(cgroup, CG_PIDS, "pids.events", "pids.events", "max ");
}

/* Returns whether the counters of `controller` have never counted anything but this command. */
static bool is_fresh(const struct command_cgroup *cgroup, enum controller controller)
{
	return cgroup->leaves[controller] >= 0 ||
	       (cgroup->sandbox_cgroup->is_ours && cgroup->sandbox_cgroup->namespace < 0);
}

void command_cgroup_begin(struct command_cgroup *cgroup)
{
	if (!is_fresh(cgroup, CG_MEMORY))
		cgroup->before.oom_kills = read_oom_kills(cgroup);
	if (!is_fresh(cgroup, CG_CPU))
		cgroup->before.throttled = read_throttled(cgroup);
	if (!is_fresh(cgroup, CG_PIDS))
		cgroup->before.refused_forks = read_refused_forks(cgroup);
}

static int64_t since(int64_t before, int64_t now)
{
	return before < 0 || now < 0 ? -1 : now - before;
}

int64_t command_cgroup_oom_kills(const struct command_cgroup *cgroup)
{
	return since(cgroup->before.oom_kills, read_oom_kills(cgroup));
}

struct counters command_cgroup_counters(const struct command_cgroup *cgroup)
{
	return (struct counters){
		.cpu_ns = is_fresh(cgroup, CG_CPUACCT) ? read_cpu_ns(cgroup) : -1,
		.peak_memory =
			is_fresh(cgroup, CG_MEMORY) || cgroup->sandbox_cgroup->has_one_command
				? read_counter(cgroup, CG_MEMORY, "memory.max_usage_in_bytes",
					       "memory.peak", "")
				: -1,
		.oom_kills = command_cgroup_oom_kills(cgroup),
		.throttled = since(cgroup->before.throttled, read_throttled(cgroup)),
		.refused_forks = cgroup->forks_blocked ? cgroup->refused_before_block
						       : since(cgroup->before.refused_forks,
							       read_refused_forks(cgroup)),
	};
}

void sandbox_cgroup_read_stats(const struct sandbox_cgroup *sandbox_cgroup, struct stats *stats)
{
	const struct command_cgroup cgroup = without_leaves(sandbox_cgroup);

	stats->cpu_ns = read_cpu_ns(&cgroup);
	stats->memory_bytes =
		read_counter(&cgroup, CG_MEMORY, "memory.usage_in_bytes", "memory.current", "");
}

bool command_cgroup_signal(struct command_cgroup *cgroup, int number)
{
	AUTO_BUFFER struct buffer list = { 0 };
	int dir = -1;
	char *end;

	for (enum controller i = 0; i < CONTROLLER_COUNT && dir < 0; i++)
		dir = cgroup->leaves[i];
	/* Stop forks first, so that no new process is missing from the list. */
	if (number == SIGKILL && cgroup->sandbox_cgroup->version == 2) {
		write_text(dir, "cgroup.kill", "1");
	} else if (number == SIGKILL && cgroup->leaves[CG_PIDS] >= 0 && !cgroup->forks_blocked) {
		cgroup->refused_before_block = read_refused_forks(cgroup);
		cgroup->forks_blocked = true;
		write_text(cgroup->leaves[CG_PIDS], "pids.max", "0");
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
