#include "init/keeper/keeper.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "fs/pending_file.h"
#include "init/keeper/log_capture.h"
#include "init/keeper/ports.h"
#include "init/proxy/listener.h"
#include "init/sweep.h"
#include "proto/request.h"
#include "proto/stop_reason.h"

struct keeper {
	struct plan plan;
	struct request keeper_conn;
	struct request owner;
	struct ports ports;
	struct proxy_listener proxy;
	struct log_capture capture;
	struct exit_reason exit_reason;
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

	if (inbox_wait(&keeper->keeper_conn.inbox, FD_KEEPER_CONN, NEVER, &frame) < 0)
		return false;
	if (frame.type == FRAME_COMMIT)
		request_close(&keeper->keeper_conn);
	return true;
}

/*
 * A container's supervisor restores the ownership of writable mounts as it exits, so such a sandbox
 * gets no kill FIFO.
 */
static int open_kill_fifo(const struct plan *plan)
{
	if (!is_kept(&plan->settings) || plan->container.mounts.writable_shares.count > 0)
		return -1;
	mkfifoat(FD_STATE, KILL_FIFO_FILE, 0600);
	return openat(FD_STATE, KILL_FIFO_FILE, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
}

static void run_keeper(struct keeper *keeper)
{
	AUTO_CLOSE int kill_fifo = open_kill_fifo(&keeper->plan);
	AUTO_LOOP struct loop loop = { 0 };
	struct frame frame;

	do {
		loop_begin(&loop);
		loop_watch(&loop, keeper->keeper_conn.request_fd, POLLIN);
		loop_watch(&loop, keeper->owner.request_fd, POLLIN);
		loop_watch(&loop, kill_fifo, POLLIN);
		ports_watch(&keeper->ports, &loop);
		proxy_listener_watch(&keeper->proxy, &loop);
		log_capture_watch(&keeper->capture, &loop);
		if (loop_wait(&loop) < 0)
			return;
		log_capture_step(&keeper->capture, &loop);
		proxy_listener_step(&keeper->proxy, &loop);
		ports_step(&keeper->ports, &loop);
		if (loop_events(&loop, keeper->keeper_conn.request_fd) &&
		    !read_from_library(keeper))
			return;
		if (loop_events(&loop, kill_fifo)) {
			keeper->exit_reason.reason = ENDED_STOPPED;
			return;
		}
	} while (!loop_events(&loop, keeper->owner.request_fd));

	if (inbox_wait(&keeper->owner.inbox, keeper->owner.request_fd, NEVER, &frame) == 0 &&
	    frame.type == FRAME_EXIT_REASON)
		frame_decode(&frame, exit_reason_codec, &keeper->exit_reason);
}

static void record_exit_reason(struct keeper *keeper)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	keeper->exit_reason.at = time(NULL);
	if (wire_encode(exit_reason_codec, &keeper->exit_reason, &bytes) == 0)
		replace_file(FD_STATE, EXIT_REASON_FILE, bytes.data, bytes.size);
}

/*
 * The keeper holds the control socket's listener until the exit reason is stored. Clients that
 * connected too late for the supervisor get the reason here, and later ones find it in the file.
 */
static void answer_late_clients(int listener, const struct exit_reason *reason)
{
	int client;

	if (shutdown(listener, SHUT_RD) < 0)
		return;
	while ((client = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		stop_reason_send(client, reason);
		close_fd(&client);
	}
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
	if (!keeper->plan.settings.persistent)
		return 0;
	TRY(detach(err));
	if (sweep_cgroups(FD_LEASE) < 0)
		return error_from_errno(err, "cannot remove the cgroups of the last start");
	return 0;
}

int keeper_main(const struct launcher *launcher)
{
	struct keeper keeper = {
		.keeper_conn = { .request_fd = FD_KEEPER_CONN },
		.owner = REQUEST_INIT,
		.exit_reason = { .reason = ENDED_LOST, .exit_code = -1 },
	};
	struct plan *plan = &keeper.plan;
	struct launched launched = { 0 };
	struct vitro_error err = { 0 };
	void *sandbox = NULL;
	int listener = -1;
	struct frame frame;
	int status;

	if (inbox_wait(&keeper.keeper_conn.inbox, FD_KEEPER_CONN, NEVER, &frame) < 0 ||
	    frame_decode(&frame, plan_codec, plan) < 0)
		return EXIT_FAILURE;
	status = prepare_keeper(&keeper, &err);
	if (plan->settings.persistent)
		listener = fcntl(FD_CONTROL, F_DUPFD_CLOEXEC, FD_CONTROL + 1);
	if (status == 0)
		status =
			launcher->create(plan, &sandbox, &keeper.owner.request_fd, &launched, &err);
	if (status == 0 && plan->has_main)
		status = log_capture_open(&keeper.capture, &plan->settings, keeper.owner.request_fd,
					  &err);
	if (status == 0)
		status = proxy_listener_open(&keeper.proxy, plan, keeper.owner.request_fd, &err);
	answer_send(FD_KEEPER_CONN, status, launched_codec, &launched, &err);
	if (status == 0) {
		ports_open(&keeper.ports, plan, keeper.owner.request_fd);
		run_keeper(&keeper);
	}
	proxy_listener_close(&keeper.proxy);
	ports_close(&keeper.ports, plan);
	launcher->destroy(plan, sandbox);
	log_capture_close(&keeper.capture, keeper.exit_reason.output_bytes);
	if (status == 0 && is_kept(&plan->settings) && plan->takes_commands)
		record_exit_reason(&keeper);
	answer_late_clients(listener, &keeper.exit_reason);
	/* After a failure the library may try another engine in the same directory, if it lives. */
	if ((status == 0 || wait_for_fd(FD_KEEPER_CONN, 0, 0) == 0) && !is_kept(&plan->settings))
		sweep_directory(FD_SCRATCH, plan->id);
	/*
	 * The keeper connection closes only now, which tells the library that cleanup is complete.
	 */
	_exit(EXIT_SUCCESS);
}
