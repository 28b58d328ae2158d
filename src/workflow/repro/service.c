/*
 * The server is the program of a one-shot sandbox. A thread relays its output while the caller
 * talks to it. There is no separate readiness check, because the server would treat that connection
 * as an input. Instead, the input's own connection is retried until it is accepted.
 */
#include "workflow/repro/service.h"

#include <signal.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/relay.h"
#include "base/sigpipe.h"
#include "base/thread.h"
#include "proto/request.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/process.h"
#include "sandbox/process/dial.h"
#include "sandbox/process/fault.h"
#include "workflow/repro/stderr_watch.h"

#define RETRY_MS 10
/* How long to wait for a crash once the server is idle. */
#define QUIET_MS 20
/* How long to wait if it stays busy, or has finished a report. */
#define BUSY_MS 1000
/* How long a process that has failed may take to end. */
#define EXIT_MS 10000
#define POLL_MS 100

struct server {
	struct vitro_process *process;
	pthread_t thread;
	struct trial trial; /* gets the result and the log when it ends */
	struct stderr_watch stderr_watch;
	int status;
	struct vitro_error failure;
};

static void *wait_thread(void *context)
{
	struct server *server = context;

	process_set_stderr_tap(server->process, stderr_watch_feed, &server->stderr_watch);
	server->status =
		vitro_process_wait(server->process, &server->trial.result, &server->failure);
	return NULL;
}

static int start_server(struct repro_target *target, struct vitro_error *err)
{
	AUTO_FREE struct server *server = calloc(1, sizeof(*server));
	int status;

	if (!server)
		return error_no_memory(err);
	status = trial_begin(target, slice_of(""), &server->trial, &server->process, err);
	if (status >= 0 && thread_start(&server->thread, wait_thread, server) != 0)
		status = error_set(err, VITRO_E_IO, "cannot start a thread for the server");
	if (status >= 0) {
		target->server = take_pointer(&server);
		return 0;
	}
	vitro_process_free(server->process);
	trial_release(&server->trial);
	return status;
}

static bool ends_within(const struct server *server, uint64_t ms)
{
	return wait_for_fd(vitro_process_end_fd(server->process), POLLIN, clock_after_ms(ms)) == 0;
}

/* Kills the server if it is still running, and moves its result and log to `trial`. */
static int reap_server(struct repro_target *target, struct trial *trial, struct vitro_error *err)
{
	AUTO_FREE struct server *server = take_pointer(&target->server);

	vitro_process_signal(server->process, SIGKILL);
	pthread_join(server->thread, NULL);
	stderr_watch_release(&server->stderr_watch);
	vitro_process_free(server->process);
	server->trial.process = NULL;
	server->trial.is_exchange = true;
	server->trial.exchange = trial->exchange;
	*trial = server->trial;
	if (server->status < 0)
		error_copy(err, &server->failure);
	return server->status;
}

void service_stop(struct repro_target *target)
{
	AUTO_TRIAL struct trial last = { 0 };

	if (target->server)
		reap_server(target, &last, NULL);
}

struct service_conn {
	int out;
	int in;
	struct relay sending;
	struct relay receiving;
	struct capture capture;
};

static void conn_release(struct service_conn *conn)
{
	close_fd(&conn->out);
	close_fd(&conn->in);
	relay_release(&conn->sending);
	relay_release(&conn->receiving);
	capture_release(&conn->capture);
}

/* Returns 1 if the connection was accepted. */
static int dial(const struct repro_target *target, struct service_conn *conn, uint64_t deadline,
		struct vitro_error *err)
{
	struct vitro_error why;

	close_fd(&conn->out);
	close_fd(&conn->in);
	if (control_dial(process_control_fd(target->server->process), target->repro->port, deadline,
			 &conn->out, &conn->in, &why) == 0)
		return 1;
	/* A lack of descriptors is vitro's failure, and not the server's. */
	return why.cause == EMFILE || why.cause == ENFILE ? error_copy(err, &why) : 0;
}

static uint64_t deadline_of(const struct repro_target *target)
{
	return target->timeout_ms ? clock_after_ms(target->timeout_ms) : NEVER;
}

static int connect_when_ready(const struct repro_target *target, struct service_conn *conn,
			      struct exchange *exchange, struct vitro_error *err)
{
	const uint64_t deadline = deadline_of(target);
	int status;

	while ((status = dial(target, conn, deadline, err)) == 0) {
		if (ends_within(target->server, RETRY_MS))
			break;
		exchange->has_timed_out = clock_now() >= deadline;
		if (exchange->has_timed_out)
			break;
	}
	exchange->has_connected = status > 0;
	return status;
}

/* Closing the pipe after the input is what half-closes the connection. */
static int send_and_receive(const struct repro_target *target, struct service_conn *conn,
			    struct slice input, struct exchange *exchange)
{
	const uint64_t deadline = deadline_of(target);
	AUTO_LOOP struct loop loop = { 0 };
	HOLD_SIGPIPE;

	TRY(set_nonblocking(conn->out));
	TRY(set_nonblocking(conn->in));
	conn->capture.limit = command_max_output(target->command);
	conn->capture.mask.secrets = process_secrets(target->server->process);
	relay_start(&conn->receiving, conn->in, -1, capture_feed, &conn->capture);
	if (input.size > 0)
		TRY(relay_start_bytes(&conn->sending, input.at, input.size, conn->out));
	else
		close_fd(&conn->out);
	while ((conn->out >= 0 || !relay_has_ended(&conn->receiving)) && !exchange->has_timed_out) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		relay_watch(&conn->sending, &loop);
		relay_watch(&conn->receiving, &loop);
		TRY(loop_wait(&loop));
		relay_step(&conn->sending, &loop);
		relay_step(&conn->receiving, &loop);
		if (relay_has_ended(&conn->sending))
			close_fd(&conn->out);
		exchange->has_timed_out = clock_now() >= deadline &&
					  (conn->out >= 0 || !relay_has_ended(&conn->receiving));
	}
	exchange->reply.total = conn->receiving.taken;
	return capture_finish(&conn->capture, &exchange->reply);
}

/* Whether some of its processes sleep, and none runs. */
static bool is_idle(const struct server *server)
{
	struct process_table table = { 0 };
	bool sleeps = false, runs = false;

	request_simple(process_control_fd(server->process), FRAME_TOP, process_table_codec, &table,
		       NULL);
	for (size_t i = 0; i < table.count; i++) {
		sleeps |= table.rows[i].state == 'S';
		runs |= table.rows[i].state == 'R' || table.rows[i].state == 'D' ||
			table.rows[i].state == 't';
	}
	wire_free(process_table_codec, &table);
	return sleeps && !runs;
}

enum progress { NO_REPORT, REPORT_BEGUN, REPORT_DONE };

static enum progress check_log(const struct server *server)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	AUTO_BUFFER struct buffer log = { 0 };
	bool is_cut;

	if (stage_read_logs(&server->trial.stage, server->process, &log, &is_cut, NULL) < 0 ||
	    parsed_log_parse(&parsed, buffer_text(&log), log.size) < 0)
		return NO_REPORT;
	if (parsed.count == 0)
		return parsed.runtime.count > 0 ? REPORT_DONE : NO_REPORT;
	return slice_find((struct slice){ buffer_text(&log), log.size }, "SUMMARY: ")
		       ? REPORT_DONE
		       : REPORT_BEGUN;
}

static void wait_until_idle(const struct server *server, uint64_t deadline)
{
	while (!is_idle(server) && !ends_within(server, RETRY_MS) && clock_now() < deadline)
		continue;
}

/* Returns whether one of the server's processes has begun a report or died of a fault. */
static bool has_failed(struct server *server)
{
	AUTO_FAULT_STATE struct fault_state fault = { 0 };

	return check_log(server) != NO_REPORT ||
	       (process_peek_fault(server->process, &fault, NULL) == 0 && fault.signal) ||
	       stderr_watch_has_report(&server->stderr_watch);
}

/*
 * A server may close the connection first and crash after, and its report takes a while. Returns
 * whether it has failed, though it may still be running.
 */
static bool wait_for_late_crash(const struct repro_target *target, struct exchange *exchange)
{
	struct server *server = target->server;
	uint64_t deadline;

	wait_until_idle(server, clock_after_ms(BUSY_MS));
	deadline = clock_after_ms(target->linger_ms);
	exchange->has_died = ends_within(server, QUIET_MS);
	while (!exchange->has_died && !has_failed(server)) {
		if (clock_now() >= deadline)
			return false;
		exchange->has_died = ends_within(server, POLL_MS);
	}
	deadline = deadline_of(target);
	while (!ends_within(server, RETRY_MS) && check_log(server) == REPORT_BEGUN &&
	       clock_now() < deadline)
		continue;
	wait_until_idle(server, clock_after_ms(EXIT_MS));
	exchange->has_died = ends_within(server, BUSY_MS);
	return true;
}

static int connect_to_server(struct repro_target *target, struct service_conn *conn,
			     struct exchange *exchange, struct trial *earlier_death,
			     struct vitro_error *err)
{
	if (target->server) {
		if (!ends_within(target->server, 0))
			TRY(connect_when_ready(target, conn, exchange, err));
		if (exchange->has_connected || exchange->has_timed_out)
			return 0;
		earlier_death->exchange =
			(struct exchange){ .has_connected = true, .has_died = true };
		TRY(reap_server(target, earlier_death, err));
	}
	TRY(start_server(target, err));
	return connect_when_ready(target, conn, exchange, err);
}

int service_exchange(struct repro_target *target, struct slice input, struct trial *trial,
		     struct trial *earlier_death, struct vitro_error *err)
{
	AUTO(conn_release) struct service_conn conn = { .out = -1, .in = -1 };
	struct exchange *exchange = &trial->exchange;

	trial->is_exchange = true;
	TRY(connect_to_server(target, &conn, exchange, earlier_death, err));
	if (exchange->has_connected && send_and_receive(target, &conn, input, exchange) < 0)
		return error_from_errno(err, "cannot talk to the server");
	if (!exchange->has_connected || exchange->has_timed_out) {
		exchange->has_died = !exchange->has_timed_out;
		return reap_server(target, trial, err);
	}
	if (!wait_for_late_crash(target, exchange) && !exchange->has_died)
		return 0;
	TRY(reap_server(target, trial, err));
	/*
	 * vitro killed the server only to get a clean log for the next input, so its end says
	 * nothing.
	 */
	if (!exchange->has_died)
		trial->stopped_server = take_pointer(&trial->result);
	return 0;
}
