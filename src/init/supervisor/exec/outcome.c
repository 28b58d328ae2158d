#include "init/supervisor/exec/outcome.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text/quantity.h"
#include "init/supervisor/serve_status.h"
#include "init/supervisor/state.h"
#include "proto/stop_reason.h"

PRINTF(2) static void set_message(struct termination *termination, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(termination->message, sizeof(termination->message), format, arguments);
	va_end(arguments);
}

static bool by_kernel(const struct supervisor *sup, enum vitro_limit limit)
{
	uint32_t enforcer = limit_of(sup, limit)->enforcer;

	return enforcer == BY_CGROUP1 || enforcer == BY_CGROUP2 || enforcer == BY_ENGINE;
}

/* `count` is the kernel's count of how often the limit was hit. */
static int32_t was_reached(const struct supervisor *sup, const struct command *command,
			   enum vitro_limit limit, int64_t count)
{
	if (command->reached[limit])
		return 1;
	if (by_kernel(sup, limit))
		return count < 0 ? -1 : count > 0;
	/* A fork that an rlimit refused between two polls leaves no trace. */
	return limit_of(sup, limit)->enforcer == BY_WATCHDOG ? 0 : -1;
}

/* Matches SIGXFSZ in the program itself, or a shell's status for a child that died of it. */
static bool hit_file_size_limit(int status)
{
	return WIFSIGNALED(status) ? WTERMSIG(status) == SIGXFSZ
				   : WEXITSTATUS(status) == 128 + SIGXFSZ;
}

static void measure(struct supervisor *sup, const struct command *command,
		    struct termination *termination)
{
	struct counters counters = command_cgroup_counters(&command->child.cgroup);
	int64_t *usage = termination->usage;

	usage[VITRO_WALL_NS] = (int64_t)(command->ended_at - command->started_at);
	usage[VITRO_CPU_NS] = counters.cpu_ns >= 0 ? counters.cpu_ns : (int64_t)command->cpu_ns;
	usage[VITRO_PEAK_MEMORY_BYTES] = counters.peak_memory;
	usage[VITRO_OOM_KILLS] = counters.oom_kills;
	if (limit_of(sup, VITRO_MEMORY)->enforcer == BY_WATCHDOG) {
		/* The watchdog measures only the sandbox as a whole. */
		if (!sup->settings->persistent)
			usage[VITRO_PEAK_MEMORY_BYTES] = (int64_t)command->peak_memory;
		usage[VITRO_OOM_KILLS] = command->oom_kills;
	}
	disk_watch_check_now(sup, hit_file_size_limit(command->status));
	termination->reached[VITRO_MEMORY] =
		was_reached(sup, command, VITRO_MEMORY, counters.oom_kills);
	termination->reached[VITRO_CPUS] =
		was_reached(sup, command, VITRO_CPUS, counters.throttled);
	termination->reached[VITRO_PIDS] =
		was_reached(sup, command, VITRO_PIDS, counters.refused_forks);
	termination->reached[VITRO_DISK] = was_reached(sup, command, VITRO_DISK, -1);
}

/* The limits are the sandbox's, so it need not be the command that used the memory who dies. */
static void count_other_kills(const struct supervisor *sup, const struct command *command,
			      struct termination *termination)
{
	int64_t *own = &termination->usage[VITRO_OOM_KILLS];
	int64_t others = 0;

	if (*own < 0)
		return;
	if (oom_count_is_shared(sup)) {
		others = command->others_seen_killed;
		/*
		 * If a victim was reaped by its own parent, there is no way to tell which command
		 * it belonged to.
		 */
		if (*own != others + (termination->outcome == VITRO_OOM))
			return;
		*own -= others;
	} else if (sup->settings->persistent) {
		others = status_oom_kills(sup) - command->sandbox_oom_kills - *own;
	}
	termination->knows_other_oom_kills = true;
	if (others > 0) {
		termination->other_oom_kills = others;
		termination->reached[VITRO_MEMORY] = 1;
	}
}

struct mass_kill describe_mass_kill(const struct supervisor *sup, enum kill_reason kill_reason)
{
	static const char start[] = "every process in the sandbox was killed, because";
	struct mass_kill kill;

	if (kill_reason == KILL_REASON_DISK)
		snprintf(kill.text, sizeof(kill.text), "%s its files passed the disk limit of %s",
			 start, describe_size(limit_of(sup, VITRO_DISK)->value).text);
	else if (kill_reason == KILL_REASON_PIDS)
		snprintf(kill.text, sizeof(kill.text), "%s it passed the limit of %llu processes",
			 start, (unsigned long long)limit_of(sup, VITRO_PIDS)->value);
	else
		snprintf(kill.text, sizeof(kill.text),
			 "%s it kept running beyond its share of CPU time", start);
	return kill;
}

static void explain_kill(const struct supervisor *sup, const struct command *command,
			 struct termination *termination)
{
	if (command->kill_reason == KILL_REASON_TIMEOUT) {
		termination->outcome = VITRO_TIMEOUT;
		termination->exit_code = -1;
		set_message(termination, "timed out after %s",
			    describe_duration(command->timeout_ms).text);
	} else if (command->kill_reason == KILL_REASON_CANCEL) {
		termination->outcome = VITRO_CANCELLED;
		termination->exit_code = -1;
		set_message(termination, "cancelled");
	} else if (command->kill_reason == KILL_REASON_STOP) {
		/* A program that exits at SIGTERM, even with status 0, has not finished its job. */
		set_message(termination, "%s the sandbox stopped: %s",
			    termination->outcome == VITRO_EXITED ? "exited as" : "ended because",
			    describe_stop(&sup->exit_reason).text);
	} else if (sup->settings->persistent) {
		set_message(termination, "%s", describe_mass_kill(sup, command->kill_reason).text);
	} else if (termination->outcome == VITRO_EXITED) {
		return; /* it ended by itself after all */
	} else if (command->kill_reason == KILL_REASON_DISK) {
		set_message(termination, "killed for writing more than the disk limit of %s",
			    describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (command->kill_reason == KILL_REASON_PIDS) {
		set_message(termination, "killed for having more than the limit of %llu processes",
			    (unsigned long long)limit_of(sup, VITRO_PIDS)->value);
	} else {
		set_message(termination, "killed for running beyond its share of CPU time");
	}
}

int outcome_determine(struct supervisor *sup, const struct command *command,
		      struct termination *termination, struct vitro_error *err)
{
	const char *hint = error_hint_for(sup, &command->streams.seen_errors);
	int never_ran = child_report(&command->child, termination, err);

	termination->exit_code = -1;
	TRY(never_ran);
	measure(sup, command, termination);
	if (never_ran)
		return 0;
	termination->outcome = WIFEXITED(command->status) ? VITRO_EXITED : VITRO_SIGNALED;
	if (WIFEXITED(command->status))
		termination->exit_code = WEXITSTATUS(command->status);
	else
		termination->signal = WTERMSIG(command->status);

	if (termination->signal == SIGKILL && !command->was_killed &&
	    termination->usage[VITRO_OOM_KILLS] > command->oom_kills_survived) {
		termination->outcome = VITRO_OOM;
		set_message(termination, "killed for using more than the memory limit of %s",
			    describe_size(limit_of(sup, VITRO_MEMORY)->value).text);
	} else if (command->kill_reason != KILL_REASON_NONE) {
		explain_kill(sup, command, termination);
	} else if (termination->signal == SIGXFSZ && termination->reached[VITRO_DISK] == 1) {
		set_message(termination, "killed for writing more than the disk limit of %s",
			    describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (command->mass_kill != KILL_REASON_NONE && sup->settings->persistent) {
		set_message(termination, "%s", describe_mass_kill(sup, command->mass_kill).text);
	} else if (termination->signal == SIGSYS && sup->options.is_confining) {
		set_message(termination,
			    "ended by SIGSYS, as a 32-bit program is at its first system call");
	} else if (command->status != 0 && hint) {
		set_message(termination, "%s", hint);
	}
	count_other_kills(sup, command, termination);
	return 0;
}

enum exit_cause exit_cause_of(const struct command *command, const struct termination *termination)
{
	if (termination->outcome == VITRO_OOM)
		return ENDED_OOM;
	if (termination->signal == 0)
		return ENDED_EXITED;
	return command->kill_reason == KILL_REASON_DISK ||
			       (termination->signal == SIGXFSZ && command->reached[VITRO_DISK])
		       ? ENDED_DISK
		       : ENDED_SIGNALED;
}
