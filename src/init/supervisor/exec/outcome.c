#include "init/supervisor/exec/outcome.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/text/quantity.h"
#include "init/supervisor/serve_status.h"
#include "init/supervisor/state.h"
#include "proto/stop_reason.h"

PRINTF(2) static void set_message(struct ending *ending, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(ending->message, sizeof(ending->message), format, arguments);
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

static void measure(struct supervisor *sup, const struct command *command, struct ending *ending)
{
	struct counters counters = cell_counters(&command->child.cell);
	int64_t *usage = ending->usage;

	usage[VITRO_WALL_NS] = (int64_t)(command->ended_at - command->started_at);
	usage[VITRO_CPU_NS] = counters.cpu_ns >= 0 ? counters.cpu_ns : (int64_t)command->cpu_ns;
	usage[VITRO_PEAK_MEMORY_BYTES] = counters.peak_memory;
	usage[VITRO_OOM_KILLS] = counters.oom_kills;
	if (limit_of(sup, VITRO_MEMORY)->enforcer == BY_WATCHDOG) {
		/* The watchdog measures only the sandbox as a whole. */
		if (!sup->settings->long_lived)
			usage[VITRO_PEAK_MEMORY_BYTES] = (int64_t)command->peak_memory;
		usage[VITRO_OOM_KILLS] = command->oom_kills;
	}
	disk_watch_look_back(sup, hit_file_size_limit(command->status));
	ending->reached[VITRO_MEMORY] = was_reached(sup, command, VITRO_MEMORY, counters.oom_kills);
	ending->reached[VITRO_CPUS] = was_reached(sup, command, VITRO_CPUS, counters.throttled);
	ending->reached[VITRO_PIDS] = was_reached(sup, command, VITRO_PIDS, counters.refused_forks);
	ending->reached[VITRO_DISK] = was_reached(sup, command, VITRO_DISK, -1);
}

/* The limits are the sandbox's, so it need not be the command that used the memory who dies. */
static void count_other_kills(const struct supervisor *sup, const struct command *command,
			      struct ending *ending)
{
	int64_t *own = &ending->usage[VITRO_OOM_KILLS];
	int64_t others = 0;

	if (*own < 0)
		return;
	if (oom_count_is_shared(sup)) {
		others = command->others_seen_killed;
		/*
		 * If a victim was reaped by its own parent, there is no way to tell which command
		 * it belonged to.
		 */
		if (*own != others + (ending->outcome == VITRO_OOM))
			return;
		*own -= others;
	} else if (sup->settings->long_lived) {
		others = survey_oom_kills(sup) - command->sandbox_oom_kills - *own;
	}
	ending->knows_other_oom_kills = true;
	if (others > 0) {
		ending->other_oom_kills = others;
		ending->reached[VITRO_MEMORY] = 1;
	}
}

struct mass_kill describe_mass_kill(const struct supervisor *sup, enum doom doom)
{
	static const char start[] = "every process in the sandbox was killed, because";
	struct mass_kill kill;

	if (doom == DOOM_DISK)
		snprintf(kill.text, sizeof(kill.text), "%s its files passed the disk limit of %s",
			 start, describe_size(limit_of(sup, VITRO_DISK)->value).text);
	else if (doom == DOOM_PIDS)
		snprintf(kill.text, sizeof(kill.text), "%s it passed the limit of %llu processes",
			 start, (unsigned long long)limit_of(sup, VITRO_PIDS)->value);
	else
		snprintf(kill.text, sizeof(kill.text), "%s it kept running beyond its share of CPU time",
			 start);
	return kill;
}

static void explain_kill(const struct supervisor *sup, const struct command *command,
			 struct ending *ending)
{
	if (command->doom == DOOM_TIMEOUT) {
		ending->outcome = VITRO_TIMEOUT;
		ending->exit_code = -1;
		set_message(ending, "timed out after %s", describe_duration(command->timeout_ms).text);
	} else if (command->doom == DOOM_CANCEL) {
		ending->outcome = VITRO_CANCELLED;
		ending->exit_code = -1;
		set_message(ending, "cancelled");
	} else if (command->doom == DOOM_STOP) {
		/* A program that exits at SIGTERM, even with status 0, has not finished its job. */
		set_message(ending, "%s the sandbox stopped: %s",
		    ending->outcome == VITRO_EXITED ? "exited as" : "ended because",
		    describe_stop(&sup->farewell).text);
	} else if (sup->settings->long_lived) {
		set_message(ending, "%s", describe_mass_kill(sup, command->doom).text);
	} else if (ending->outcome == VITRO_EXITED) {
		return; /* it ended by itself after all */
	} else if (command->doom == DOOM_DISK) {
		set_message(ending, "killed for writing more than the disk limit of %s",
		    describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (command->doom == DOOM_PIDS) {
		set_message(ending, "killed for having more than the limit of %llu processes",
		    (unsigned long long)limit_of(sup, VITRO_PIDS)->value);
	} else {
		set_message(ending, "killed for running beyond its share of CPU time");
	}
}

int judge(struct supervisor *sup, const struct command *command, struct ending *ending,
	  struct vitro_error *err)
{
	int never_ran = child_report(&command->child, ending, err);

	ending->exit_code = -1;
	TRY(never_ran);
	measure(sup, command, ending);
	if (never_ran)
		return 0;
	ending->outcome = WIFEXITED(command->status) ? VITRO_EXITED : VITRO_SIGNALED;
	if (WIFEXITED(command->status))
		ending->exit_code = WEXITSTATUS(command->status);
	else
		ending->signal = WTERMSIG(command->status);

	if (ending->signal == SIGKILL && !command->was_killed &&
	    ending->usage[VITRO_OOM_KILLS] > command->oom_kills_survived) {
		ending->outcome = VITRO_OOM;
		set_message(ending, "killed for using more than the memory limit of %s",
		    describe_size(limit_of(sup, VITRO_MEMORY)->value).text);
	} else if (command->doom != DOOM_NONE) {
		explain_kill(sup, command, ending);
	} else if (ending->signal == SIGXFSZ && ending->reached[VITRO_DISK] == 1) {
		set_message(ending, "killed for writing more than the disk limit of %s",
		    describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (command->mass_kill != DOOM_NONE && sup->settings->long_lived) {
		set_message(ending, "%s", describe_mass_kill(sup, command->mass_kill).text);
	} else if (ending->signal == SIGXFSZ) {
		set_message(ending,
		    "killed for making a file too large; with --disk as it is, the most is %s",
		    describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (ending->exit_code == 128 + SIGXFSZ && ending->reached[VITRO_DISK] == 0) {
		set_message(ending,
		    "status %d is how a shell reports a file that grew too large; with --disk as "
		    "it is, the most is %s",
		    ending->exit_code, describe_size(limit_of(sup, VITRO_DISK)->value).text);
	} else if (ending->signal == SIGSYS && sup->premises.load_filter) {
		set_message(ending, "ended by SIGSYS, as a 32-bit program is at its first system call");
	} else if (ending->exit_code > 0 && sup->premises.has_fixed_usr &&
		   command->streams.saw_usr && command->streams.saw_read_only) {
		set_message(ending,
		    "/usr is read-only here, as it is in the image host on Docker and Podman; install elsewhere, as with `npm --prefix ~/.local`, or choose an --image");
	} else if (ending->exit_code > 0 && sup->premises.has_one_id &&
		   command->streams.saw_chown_fail) {
		set_message(ending,
		    "files cannot change owner here: the sandbox has one id, because you have "
		    "no subuid range or no newuidmap; `vitro doctor` tells how to get them");
	}
	count_other_kills(sup, command, ending);
	return 0;
}

enum farewell_reason farewell_reason(const struct command *command, const struct ending *ending)
{
	if (ending->outcome == VITRO_OOM)
		return ENDED_OOM;
	if (ending->signal == 0)
		return ENDED_EXITED;
	return command->doom == DOOM_DISK ||
			       (ending->signal == SIGXFSZ && command->reached[VITRO_DISK])
		       ? ENDED_DISK
		       : ENDED_SIGNALED;
}
