#include "workflow/probe/web/server.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/observe/observe.h"
#include "sandbox/process/dial.h"

#define POLL_MS 20
/* How long the supervisor has to answer, on a machine that may be very busy. */
#define SUPERVISOR_TIMEOUT_MS 15000

void server_watch(void *context, struct loop *loop)
{
	const struct server *server = context;

	for (size_t i = 0; i < ARRAY_SIZE(server->streams); i++)
		relay_watch(&server->streams[i].relay, loop);
}

static const struct observations *observe(struct server *server)
{
	const struct observations *seen = NULL;

	if (process_observations(server->process, &seen, &server->has_ended, NULL) == 0)
		return seen;
	server->has_ended = true;
	return NULL;
}

bool server_step(void *context, const struct loop *loop)
{
	struct server *server = context;

	for (size_t i = 0; i < ARRAY_SIZE(server->streams); i++)
		relay_step(&server->streams[i].relay, loop);
	observe(server);
	server->session->is_cancelled |= cancel_has_fired(command_cancel(server->session->model));
	return !server->session->is_cancelled;
}

static void poll_server(struct server *server)
{
	AUTO_LOOP struct loop loop = { 0 };

	loop_begin(&loop);
	loop_wake_at(&loop, clock_after_ms(POLL_MS));
	server_watch(server, &loop);
	if (loop_wait(&loop) == 0)
		server_step(server, &loop);
}

static bool accepts(const struct server *server, uint16_t port)
{
	return port && control_dial(sandbox_control_fd(server->sandbox), port,
				    clock_after_ms(SUPERVISOR_TIMEOUT_MS), NULL, NULL, NULL) == 0;
}

bool server_accepts(const struct server *server)
{
	return !server->has_ended && accepts(server, server->port);
}

static bool cannot_see_listeners(const struct observations *seen)
{
	for (size_t i = 0; i < seen->gap_count; i++)
		if (seen->gaps[i].topic == TOPIC_LISTENERS && seen->gaps[i].is_total)
			return true;
	return false;
}

static uint16_t find_port(struct server *server)
{
	static const uint16_t common_ports[] = { 8080, 3000, 8000, 5000, 80 };
	const struct observations *seen = observe(server);

	if (!seen)
		return 0;
	for (size_t i = 0; i < seen->listener_count; i++)
		if (seen->listeners[i].kind == CONTACT_TCP &&
		    accepts(server, seen->listeners[i].port))
			return seen->listeners[i].port;
	for (size_t i = 0; i < ARRAY_SIZE(common_ports) && cannot_see_listeners(seen); i++)
		if (accepts(server, common_ports[i]))
			return common_ports[i];
	return 0;
}

static int spawn(struct server *server, const struct strlist *env, struct vitro_error *err)
{
	struct probe_session *session = server->session;
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_CLOSE int input = -1;

	server->cancel = vitro_cancel_new();
	if (!server->cancel)
		return error_from_errno(err, "cannot make a cancel token");
	TRY(command_make((const char *const *)session->target.command.items, 0, 0, server->cancel,
			 &command, err));
	if (env)
		TRY(command_extend_env(command, env, err));
	TRY(vitro_command_set_input(command, "", 0, err));
	TRY(vitro_command_set_observe(command, VITRO_OBSERVE_ACTIVITY, err));
	TRY(vitro_sandbox_spawn(server->sandbox, command, &server->process, err));
	input = vitro_process_take_stream(server->process, VITRO_STDIN);
	for (size_t i = 0; i < ARRAY_SIZE(server->streams); i++) {
		struct server_stream *stream = &server->streams[i];

		stream->fd =
			vitro_process_take_stream(server->process, i ? VITRO_STDERR : VITRO_STDOUT);
		stream->capture = (struct capture){ .limit = command_max_output(session->model),
						    .mask = { .secrets = &session->secrets } };
		set_nonblocking(stream->fd);
		relay_start(&stream->relay, stream->fd, -1, capture_feed, &stream->capture);
	}
	return 0;
}

int server_start(struct server *server, const struct vitro_sandbox *sandbox,
		 const struct strlist *env, struct vitro_error *err)
{
	const uint64_t deadline = clock_after_ms(probe_session_timeout_ms(server->session));

	server->sandbox = sandbox;
	TRY(spawn(server, env, err));
	while (!(server->port = find_port(server)) && !server->has_ended &&
	       clock_now() < deadline &&
	       probe_session_progress(server->session, "exploring",
				      "waiting for the server to listen"))
		poll_server(server);
	return 0;
}

static bool is_drained(const struct server *server)
{
	return relay_has_ended(&server->streams[0].relay) &&
	       relay_has_ended(&server->streams[1].relay);
}

static int collect_output(struct server *server, struct vitro_result *result)
{
	for (size_t i = 0; i < ARRAY_SIZE(server->streams); i++) {
		struct output *output = result_edit_output(result, i ? VITRO_STDERR : VITRO_STDOUT);

		buffer_release(&output->bytes);
		*output = (struct output){ .total = server->streams[i].relay.taken };
		TRY(capture_finish(&server->streams[i].capture, output));
	}
	return 0;
}

void server_await_end(struct server *server, uint64_t most_ms)
{
	const uint64_t deadline = clock_after_ms(most_ms);

	while (!server->has_ended && !server->session->is_cancelled && clock_now() < deadline)
		poll_server(server);
}

void server_stop(struct server *server, uint64_t grace_ms, struct vitro_result **result,
		 struct vitro_error *loss)
{
	uint64_t deadline;

	server_await_end(server, grace_ms);
	vitro_cancel_fire(server->cancel);
	for (deadline = clock_after_ms(SUPERVISOR_TIMEOUT_MS);
	     !is_drained(server) && clock_now() < deadline;)
		poll_server(server);
	if (vitro_process_wait(server->process, result, loss) == 0 &&
	    collect_output(server, *result) < 0) {
		vitro_result_free(take_pointer(result));
		error_describe_no_memory(loss);
	}
	server_release(server);
}

void server_release(struct server *server)
{
	for (size_t i = 0; i < ARRAY_SIZE(server->streams) && server->process; i++) {
		close_fd(&server->streams[i].fd);
		relay_release(&server->streams[i].relay);
		capture_release(&server->streams[i].capture);
	}
	vitro_process_free(server->process);
	vitro_cancel_free(server->cancel);
	*server = (struct server){ .session = server->session };
}
