#include "init/keeper/keeper.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "init/keeper/log_capture.h"
#include "init/keeper/ports.h"
#include "init/proxy/listener.h"
#include "init/sweep.h"
#include "proto/request.h"

struct keeper {
	struct plan plan;
	struct request tether;
	struct request owner;
	struct ports ports;
	struct gate gate;
	struct logbook logbook;
	struct farewell farewell;
};

int keeper_await(int owner, struct launched *launched, struct vitro_error *err)
{
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	if (inbox_wait(&inbox, owner, NEVER, &frame) < 0)
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox ended while it was being made");
	return answer_decode(&frame, readiness_codec, launched, err);
}

/* Returns whether the sandbox should keep running. */
static bool read_from_library(struct keeper *keeper)
{
	struct frame frame;

	if (inbox_wait(&keeper->tether.inbox, FD_TETHER, NEVER, &frame) < 0)
		return false;
	if (frame.type == FRAME_COMMIT)
		request_close(&keeper->tether);
	return true;
}

/*
 * A container's supervisor restores the ownership of writable mounts as it exits, so such a sandbox
 * gets no kill FIFO.
 */
static int open_bell(const struct plan *plan)
{
	if (!is_kept(&plan->settings) || plan->container.lodging.writable_shares.count > 0)
		return -1;
	mkfifoat(FD_STATE, BELL_FILE, 0600);
	return openat(FD_STATE, BELL_FILE, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
}

static void run_keeper(struct keeper *keeper)
{
	AUTO_CLOSE int bell = open_bell(&keeper->plan);
	AUTO_LOOP struct loop loop = { 0 };
	struct frame frame;

	do {
		loop_begin(&loop);
		loop_watch(&loop, keeper->tether.control, POLLIN);
		loop_watch(&loop, keeper->owner.control, POLLIN);
		loop_watch(&loop, bell, POLLIN);
		ports_watch(&keeper->ports, &loop);
		gate_watch(&keeper->gate, &loop);
		logbook_watch(&keeper->logbook, &loop);
		if (loop_wait(&loop) < 0)
			return;
		logbook_step(&keeper->logbook, &loop);
		gate_step(&keeper->gate, &loop);
		ports_step(&keeper->ports, &loop);
		if (loop_events(&loop, keeper->tether.control) && !read_from_library(keeper))
			return;
		if (loop_events(&loop, bell)) {
			keeper->farewell.reason = ENDED_STOPPED;
			return;
		}
	} while (!loop_events(&loop, keeper->owner.control));

	if (inbox_wait(&keeper->owner.inbox, keeper->owner.control, NEVER, &frame) == 0 &&
	    frame.type == FRAME_FAREWELL)
		frame_decode(&frame, farewell_codec, &keeper->farewell);
}

static void record_farewell(struct keeper *keeper)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	keeper->farewell.at = time(NULL);
	if (wire_encode(farewell_codec, &keeper->farewell, &bytes) == 0)
		replace_file(FD_STATE, FAREWELL_FILE, bytes.data, bytes.size);
}

/* Forks and exits, so that the library's caller is left with no child process. */
static int detach(struct vitro_error *err)
{
	pid_t pid = fork();

	if (pid > 0)
		_exit(EXIT_SUCCESS);
	return pid < 0 ? error_from_errno(err, "cannot start the sandbox's keeper") : 0;
}

static int prepare_keeper(struct keeper *keeper, struct vitro_error *err)
{
	raise_descriptor_limit();
	if (!keeper->plan.settings.long_lived)
		return 0;
	TRY(detach(err));
	if (sweep_cgroups(FD_LEASE) < 0)
		return error_from_errno(err, "cannot remove the cgroups of the last start");
	return 0;
}

int keeper_main(const struct launcher *launcher)
{
	struct keeper keeper = {
		.tether = { .control = FD_TETHER },
		.owner = REQUEST_INIT,
		.farewell = { .reason = ENDED_LOST, .exit_code = -1 },
	};
	struct plan *plan = &keeper.plan;
	struct launched launched = { 0 };
	struct vitro_error err = { 0 };
	void *sandbox = NULL;
	struct frame frame;
	int status;

	if (inbox_wait(&keeper.tether.inbox, FD_TETHER, NEVER, &frame) < 0 ||
	    frame_decode(&frame, plan_codec, plan) < 0)
		return EXIT_FAILURE;
	status = prepare_keeper(&keeper, &err);
	if (status == 0)
		status = launcher->create(plan, &sandbox, &keeper.owner.control, &launched, &err);
	if (status == 0 && plan->has_main)
		status = logbook_open(&keeper.logbook, &plan->settings, keeper.owner.control, &err);
	if (status == 0)
		status = gate_open(&keeper.gate, plan, keeper.owner.control, &err);
	answer_send(FD_TETHER, status, launched_codec, &launched, &err);
	if (status == 0) {
		ports_open(&keeper.ports, plan, keeper.owner.control);
		run_keeper(&keeper);
	}
	gate_close(&keeper.gate);
	ports_close(&keeper.ports, plan);
	launcher->destroy(plan, sandbox);
	logbook_close(&keeper.logbook, keeper.farewell.output_bytes);
	if (status == 0 && is_kept(&plan->settings) && plan->takes_commands)
		record_farewell(&keeper);
	/* After a failure the library may try another engine in the same directory, if it lives. */
	if ((status == 0 || wait_for_fd(FD_TETHER, 0, 0) == 0) && !is_kept(&plan->settings))
		sweep_directory(FD_SCRATCH, plan->id);
	/*
	 * The keeper connection closes only now, which tells the library that cleanup is complete.
	 */
	_exit(EXIT_SUCCESS);
}
