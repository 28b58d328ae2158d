#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/exec/user_directories.h"
#include "init/supervisor/files/copy_up.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/notify/install_filter.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"
#include "init/supervisor/worker.h"

/* After the last SIGKILL: how long results and output may take to get out. */
#define LINGER (3 * SECOND)
/* Traced threads can stop faster than they are resumed, and timeouts must still be enforced. */
#define MAX_REAPED_AT_ONCE 1024

/* Starts from the CPU that the scheduler chose, so that sandboxes spread over the machine. */
static void choose_cpus(struct supervisor *sup)
{
	uint64_t wanted = (limit_of(sup, VITRO_CPUS)->value + MILLICPUS - 1) / MILLICPUS;
	int first = sched_getcpu();
	cpu_set_t allowed;

	CPU_ZERO(&sup->cpus);
	if (first < 0 || sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return;
	for (int i = 0; i < CPU_SETSIZE && wanted > 0; i++) {
		int cpu = (first + i) % CPU_SETSIZE;

		if (CPU_ISSET(cpu, &allowed)) {
			CPU_SET(cpu, &sup->cpus);
			wanted--;
		}
	}
}

static int set_up_process(struct supervisor *sup, struct vitro_error *err)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
	    signal(SIGPIPE, SIG_IGN) == SIG_ERR || sigprocmask(SIG_SETMASK, &child, NULL) < 0 ||
	    (sup->child_signals = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
		return error_from_errno(err, "cannot start the supervisor");
	raise_descriptor_limit();
	umask(022);
	return 0;
}

int supervisor_create(const struct supervisor_options *options, struct supervisor **created,
		      struct vitro_error *err)
{
	/* Never freed: the process ends when it does. */
	struct supervisor *sup = *created = calloc(1, sizeof(*sup));

	if (!sup)
		return error_no_memory(err);
	sup->options = *options;
	sup->settings = options->settings;
	sup->last_tag = first_tag();
	sup->pid = getpid();
	sup->started = sup->pid == 1 ? 0 : process_start(sup->pid);
	clock_gettime(CLOCK_REALTIME, &sup->created);
	STAILQ_INIT(&sup->deferred.queue);
	TAILQ_INIT(&sup->detached);
	sup->exit_reason.exit_code = -1;
	sup->exit_reason.ttl_ms = sup->settings->ttl_ms;
	sup->expires_at = sup->settings->ttl_ms ? clock_after_ms(sup->settings->ttl_ms) : NEVER;
	sup->wants_spare = true;
	if (sup->settings->expects_no_aslr && (sup->spare_shared_page = shared_page_create()))
		sup->spare_shared_page->wants_no_aslr = true;
	choose_cpus(sup);
	TRY(set_up_process(sup, err));
	TRY(confine_descendants(sup, err));
	if (sup->settings->has_run && sup->options.is_confining)
		directory_copy_up_recover();
	TRY(user_directories_create(sup, err));
	TRY(sandbox_cgroup_open(&sup->options.sandbox_cgroup, sup->settings->persistent, err));
	TRY(dispatcher_open(sup, err));
	TRY(connections_open(sup, err));
	TRY(name_server_open(sup, err));
	TRY(watchdog_open(sup, err));
	oom_watch_open(sup);
	return disk_watch_open(sup, err);
}

void supervisor_stop(struct supervisor *sup, enum exit_cause reason, uint64_t grace_ms)
{
	uint64_t kill_at = clock_after_ms(grace_ms);

	if (sup->stopping && kill_at >= sup->kill_at)
		return;
	sup->kill_at = kill_at;
	if (sup->stopping)
		return;
	sup->stopping = true;
	sup->exit_reason.reason = reason;
	dispatcher_announce_stop(sup);
	freeze_cancel(sup);
	commands_note_stop(sup);
	child_discard(sup, &sup->spare);
	if (grace_ms > 0) {
		signal_everything(sup, SIGTERM);
		signal_everything(sup, SIGCONT);
	}
}

static bool has_stopped(struct supervisor *sup)
{
	uint64_t now = clock_now();

	if (now >= sup->expires_at)
		supervisor_stop(sup, ENDED_TTL, KILL_GRACE_MS);
	if (!sup->stopping)
		return false;
	if (now >= sup->kill_at && now - sup->kill_at > LINGER)
		return true;
	if (now >= sup->kill_at)
		commands_note_kill(sup);
	return !signal_everything(sup, now >= sup->kill_at ? SIGKILL : 0) &&
	       commands_are_done(sup) && detached_are_delivered(sup);
}

static void reap(struct supervisor *sup)
{
	struct signalfd_siginfo signals[4];
	struct rusage usage;
	int status, count = 0;
	pid_t pid;

	if (read(sup->child_signals, signals, sizeof(signals)) < 0)
		return;
	while ((pid = wait4(oom_watch_next_to_reap(sup), &status, WNOHANG | WUNTRACED | __WALL,
			    &usage)) > 0) {
		if (WIFSTOPPED(status)) {
			/* A workload can stop a worker, which has no tag, but not keep it so. */
			if (!tracer_claim_stop(sup, pid, status) && !freeze_claim_stop(sup, pid) &&
			    pid != sup->spare.pid && process_tag(pid) >= first_tag())
				kill(pid, SIGCONT);
		} else if (pid == sup->spare.pid) {
			sup->spare.pid = 0;
			child_release(sup, &sup->spare);
		} else {
			freeze_reaped(sup, pid, &usage);
			workers_reaped(sup, pid, status);
			deferred_reaped(sup, pid, status);
			tracer_reaped(sup, pid);
			commands_reaped(sup, pid, status, &usage);
		}
		if (++count == MAX_REAPED_AT_ONCE) {
			raise(SIGCHLD);
			return;
		}
	}
}

static int run_loop_once(struct supervisor *sup, struct loop *loop)
{
	loop_begin(loop);
	loop_watch(loop, sup->child_signals, POLLIN);
	loop_wake_at(loop, sup->stopping ? clock_now() + 20 * MILLISECOND : sup->expires_at);
	dispatcher_watch(sup, loop);
	commands_watch(sup, loop);
	detached_watch(sup, loop);
	connections_watch(sup, loop);
	name_server_watch(sup, loop);
	oom_watch_watch(sup, loop);
	watchdog_watch(sup, loop);
	disk_watch_watch(sup, loop);
	freeze_watch(sup, loop);
	TRY(loop_wait(loop));

	oom_watch_step(sup, loop);
	if (loop_events(loop, sup->child_signals))
		reap(sup);
	watchdog_step(sup);
	disk_watch_step(sup);
	freeze_step(sup, loop);
	deferred_step(sup);
	tracer_step(sup);
	commands_step(sup, loop);
	detached_step(sup, loop);
	name_server_step(sup, loop);
	connections_step(sup, loop);
	return dispatcher_step(sup, loop);
}

/* A spare counts against the process limit, which matters only if that is low. */
static bool can_afford_spare(const struct supervisor *sup)
{
	return !sup->settings->persistent || limit_of(sup, VITRO_PIDS)->value > 128;
}

int supervisor_run(struct supervisor *sup, struct exit_reason *exit_reason)
{
	AUTO_LOOP struct loop loop = { 0 };

	while (!has_stopped(sup)) {
		/* If this fails, the next command tries again and gets the error. */
		if (sup->wants_spare && !sup->spare.pid && !sup->stopping && can_afford_spare(sup))
			child_prepare(sup, &sup->spare, sup->spare_shared_page, NULL);
		sup->wants_spare = false;
		/*
		 * This comes second, since the next command waits for the spare but not for this.
		 */
		commands_retire(sup);
		TRY(run_loop_once(sup, &loop));
	}
	*exit_reason = sup->exit_reason;
	return 0;
}

void supervisor_kill_all(struct supervisor *sup)
{
	const uint64_t deadline = clock_now() + LINGER;

	child_discard(sup, &sup->spare);
	while (signal_everything(sup, SIGKILL) && clock_now() < deadline) {
		wait_for_fd(sup->child_signals, POLLIN, clock_after_ms(5));
		reap(sup);
	}
}

void supervisor_detach(struct supervisor *sup)
{
	AUTO_LOOP struct loop loop = { 0 };

	child_discard(sup, &sup->spare);
	freeze_cancel(sup);
	/* Each command then sees that its caller has gone. */
	tunnel_close(sup->options.tunnel);
	while (commands_are_running(sup))
		run_loop_once(sup, &loop);
	commands_retire(sup);
	/*
	 * The engine's client waits for this process, so a fork drains the output of background
	 * processes.
	 */
	if (!LIST_EMPTY(&sup->commands) && fork() == 0)
		for (commands_retire(sup); !LIST_EMPTY(&sup->commands); commands_retire(sup))
			run_loop_once(sup, &loop);
}
