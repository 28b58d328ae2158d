/*
 * A server is a one-shot sandbox's program, whose output a thread carries while the caller talks to
 * it. No connection is made just to see whether it is ready: the server would take that for an
 * input. The input's own connection is tried until it is accepted.
 */
#include "workflow/repro/service.h"

#include <signal.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/relay.h"
#include "base/sigpipe.h"
#include "base/thread.h"

#define RETRY_MS 10
/* A death is waited for this long once the server is at rest, */
#define QUIET_MS 20
/* and this long if it stays busy, or has finished a report. */
#define LINGER_MS 1000

struct server {
	struct vitro_process *process;
	pthread_t thread;
	struct trial trial; /* gets the result and the log when it ends */
	int status;
	struct vitro_error failure;
};

static void *attend(void *context)
{
	struct server *server = context;

	server->status =
		vitro_process_wait(server->process, &server->trial.result, &server->failure);
	return NULL;
}

static int start(struct target *target, struct vitro_error *err)
{
	AUTO_FREE struct server *server = calloc(1, sizeof(*server));
	int status;

	if (!server)
		return error_no_memory(err);
	status = trial_begin(target, text_of(""), &server->trial, &server->process, err);
	if (status >= 0 && thread_start(&server->thread, attend, server) != 0)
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

/* Kills the server if it has not ended, and gives `trial` what became of it. */
static int bury(struct target *target, struct trial *trial, struct vitro_error *err)
{
	AUTO_FREE struct server *server = take_pointer(&target->server);

	vitro_process_signal(server->process, SIGKILL);
	pthread_join(server->thread, NULL);
	vitro_process_free(server->process);
	server->trial.process = NULL;
	server->trial.is_exchange = true;
	server->trial.exchange = trial->exchange;
	*trial = server->trial;
	if (server->status < 0)
		error_copy(err, &server->failure);
	return server->status;
}

void service_stop(struct target *target)
{
	AUTO_TRIAL struct trial last = { 0 };

	if (target->server)
		bury(target, &last, NULL);
}

struct line {
	int out;
	int in;
	struct relay sending;
	struct relay receiving;
	struct capture capture;
};

static void line_release(struct line *line)
{
	close_fd(&line->out);
	close_fd(&line->in);
	relay_release(&line->sending);
	relay_release(&line->receiving);
	capture_release(&line->capture);
}

/* 1 if it was accepted. */
static int dial(const struct target *target, struct line *line, uint64_t deadline,
		struct vitro_error *err)
{
	const uint32_t port = target->repro->port;
	AUTO_REQUEST struct request request = REQUEST_INIT;
	int far[2] = { -1, -1 };
	int status;

	close_fd(&line->out);
	close_fd(&line->in);
	if (make_pipe(&far[0], &line->out) < 0 || make_pipe(&line->in, &far[1]) < 0 ||
	    set_nonblocking(line->out) < 0 || set_nonblocking(line->in) < 0) {
		close_fds(far, 2);
		return error_from_errno(err, "cannot make a pipe");
	}
	status = request_open(&request, target->server->process->instance.door, FRAME_CONNECT,
			      number_codec, &port, far, 2, NULL);
	close_fds(far, 2);
	return status == 0 && request_answer(&request, NULL, NULL, deadline, NULL) == 0;
}

static uint64_t deadline_of(const struct target *target)
{
	return target->timeout_ms ? clock_after_ms(target->timeout_ms) : NEVER;
}

static int connect_when_ready(const struct target *target, struct line *line,
			      struct exchange *exchange, struct vitro_error *err)
{
	const uint64_t deadline = deadline_of(target);
	int status;

	while ((status = dial(target, line, deadline, err)) == 0) {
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
static int converse(const struct target *target, struct line *line, struct text input,
		    struct exchange *exchange)
{
	const uint64_t deadline = deadline_of(target);
	AUTO_LOOP struct loop loop = { 0 };
	HOLD_SIGPIPE;

	line->capture.limit = target->command->max_output;
	line->capture.mask.secrets = &target->server->process->secrets;
	relay_start(&line->receiving, line->in, -1, capture_feed, &line->capture);
	if (input.size > 0)
		TRY(relay_start_bytes(&line->sending, input.at, input.size, line->out));
	else
		close_fd(&line->out);
	while ((line->out >= 0 || !relay_has_ended(&line->receiving)) && !exchange->has_timed_out) {
		loop_begin(&loop);
		loop_wake_at(&loop, deadline);
		relay_watch(&line->sending, &loop);
		relay_watch(&line->receiving, &loop);
		TRY(loop_wait(&loop));
		relay_step(&line->sending, &loop);
		relay_step(&line->receiving, &loop);
		if (relay_has_ended(&line->sending))
			close_fd(&line->out);
		exchange->has_timed_out = clock_now() >= deadline &&
					  (line->out >= 0 || !relay_has_ended(&line->receiving));
	}
	exchange->reply.total = line->receiving.taken;
	return capture_finish(&line->capture, &exchange->reply);
}

/* Whether some of its processes sleep, and none runs. */
static bool is_at_rest(const struct server *server)
{
	struct process_table table = { 0 };
	bool sleeps = false, runs = false;

	request_simple(server->process->instance.door, FRAME_TOP, process_table_codec, &table,
		       NULL);
	for (size_t i = 0; i < table.count; i++) {
		sleeps |= table.rows[i].state == 'S';
		runs |= table.rows[i].state == 'R' || table.rows[i].state == 'D';
	}
	wire_free(process_table_codec, &table);
	return sleeps && !runs;
}

enum progress { NO_REPORT, REPORT_BEGUN, REPORT_DONE };

static enum progress look_at_log(const struct server *server)
{
	AUTO_READING struct reading reading = { 0 };
	AUTO_BUFFER struct buffer log = { 0 };
	bool is_cut;

	if (stage_read_logs(&server->trial.stage, server->process, &log, &is_cut, NULL) < 0 ||
	    reading_parse(&reading, buffer_text(&log), log.size) < 0 || reading.count == 0)
		return NO_REPORT;
	return text_find((struct text){ buffer_text(&log), log.size }, "SUMMARY: ") ? REPORT_DONE
										    : REPORT_BEGUN;
}

/*
 * A server may close the connection first and crash after, and its report takes a while. Returns
 * whether it has logged one.
 */
static bool let_settle(const struct target *target, struct exchange *exchange)
{
	const struct server *server = target->server;
	const uint64_t patience = clock_after_ms(LINGER_MS);
	const uint64_t deadline = deadline_of(target);
	enum progress progress;

	while (!is_at_rest(server) && !ends_within(server, RETRY_MS) && clock_now() < patience)
		continue;
	exchange->has_died = ends_within(server, QUIET_MS);
	if (exchange->has_died)
		return false;
	while ((progress = look_at_log(server)) == REPORT_BEGUN && clock_now() < deadline &&
	       !ends_within(server, RETRY_MS))
		continue;
	exchange->has_died = ends_within(server, progress == NO_REPORT ? 0 : LINGER_MS);
	return progress != NO_REPORT;
}

static int reach_server(struct target *target, struct line *line, struct exchange *exchange,
			struct trial *late, struct vitro_error *err)
{
	if (target->server) {
		if (!ends_within(target->server, 0))
			TRY(connect_when_ready(target, line, exchange, err));
		if (exchange->has_connected || exchange->has_timed_out)
			return 0;
		late->exchange = (struct exchange){ .has_connected = true, .has_died = true };
		TRY(bury(target, late, err));
	}
	TRY(start(target, err));
	return connect_when_ready(target, line, exchange, err);
}

int service_exchange(struct target *target, struct text input, struct trial *trial,
		     struct trial *late, struct vitro_error *err)
{
	AUTO(line_release) struct line line = { .out = -1, .in = -1 };
	struct exchange *exchange = &trial->exchange;

	trial->is_exchange = true;
	TRY(reach_server(target, &line, exchange, late, err));
	if (exchange->has_connected && converse(target, &line, input, exchange) < 0)
		return error_from_errno(err, "cannot talk to the server");
	if (!exchange->has_connected || exchange->has_timed_out) {
		exchange->has_died = !exchange->has_timed_out;
		return bury(target, trial, err);
	}
	if (!let_settle(target, exchange) && !exchange->has_died)
		return 0;
	TRY(bury(target, trial, err));
	/* Its end was only this side's way to get a clean log for the next input. */
	if (!exchange->has_died)
		vitro_result_free(take_pointer(&trial->result));
	return 0;
}
