#include "init/supervisor/serve_status.h"

#include <string.h>

#include "init/supervisor/exec/command.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

/* Longer argument lists are cut, more so as the table nears the size of a frame. */
#define LONG_ARGV (128U << 10)
#define SHORT_ARGV 128

/* Workers have no tag. */
static bool is_workload(const struct process *process)
{
	return process->parent != getppid() || process_tag(process->pid) < first_tag();
}

static int read_argv(pid_t pid, char *text, size_t size, struct strlist *argv)
{
	ssize_t got = process_read(pid, "cmdline", text, size);

	for (ssize_t at = 0; at < got; at += (ssize_t)strlen(text + at) + 1)
		TRY(strlist_add(argv, text + at));
	if (got > 0)
		return (int)got;
	/* A zombie has only its name left. */
	process_read(pid, "comm", text, size);
	text[strcspn(text, "\n")] = '\0';
	return strlist_take(argv, format_text("[%s]", text));
}

int status_list_processes(const struct supervisor *sup, struct process_table *table,
			  struct vitro_error *err)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	AUTO_FREE char *text = malloc(LONG_ARGV);
	struct process process;
	size_t total = 0;

	if (!text || !scan.proc)
		return error_from_errno(err, "cannot list the sandbox's processes");
	while (process_scan_next(&scan, &process)) {
		struct process_row *row;
		int size;

		if (!is_workload(&process))
			continue;
		row = ARRAY_ADD(table->rows, table->count);
		size = row ? read_argv(process.task, text,
				       total < FRAME_MAX_BODY / 8 ? LONG_ARGV : SHORT_ARGV,
				       &row->argv)
			   : -1;
		if (size < 0)
			return error_no_memory(err);
		row->pid = process.pid;
		row->state = (unsigned char)process.state;
		total += (size_t)size;
	}
	return 0;
}

void status_read_usage(const struct supervisor *sup, struct stats *stats)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	uint64_t cpu_ns = sup->reaped_cpu_ns;
	struct process process;

	while (process_scan_next(&scan, &process)) {
		cpu_ns += process.cpu_ns;
		stats->pids += is_workload(&process) ? (int64_t)process.threads : 0;
	}
	sandbox_cgroup_read_stats(&sup->options.sandbox_cgroup, stats);
	if (stats->cpu_ns < 0)
		stats->cpu_ns = (int64_t)cpu_ns;
	if (stats->memory_bytes < 0)
		stats->memory_bytes = (int64_t)measure_memory(sup, NULL);
	stats->disk_bytes = disk_used(sup);
}

int64_t status_oom_kills(const struct supervisor *sup)
{
	int64_t total = sup->retired_oom_kills;
	const struct command *command;

	/* A container has one count, and no command cgroups. */
	if (limit_of(sup, VITRO_MEMORY)->enforcer == BY_ENGINE)
		return sandbox_cgroup_oom_kills(&sup->options.sandbox_cgroup);
	LIST_FOREACH (command, &sup->commands, link) {
		int64_t count = command->child.cgroup.name[0]
					? command_cgroup_oom_kills(&command->child.cgroup)
					: 0;

		total += count > 0 ? count : 0;
	}
	return total;
}
