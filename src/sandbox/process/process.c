#include "sandbox/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "proto/detached.h"
#include "sandbox/files/files.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/process/started.h"

/* How long after the command's timeout the supervisor has to answer. */
#define ANSWER_TIMEOUT_MS 15000

int process_new(const struct vitro_command *command, struct vitro_process **created,
		struct vitro_error *err)
{
	AUTO_PROCESS struct vitro_process *process = malloc(sizeof(*process));

	if (!process)
		return error_no_memory(err);
	*process = (struct vitro_process){
		.context = call_scope_current().context,
		.request = REQUEST_INIT,
		.control_fd = -1,
		.pipes = { -1, -1, -1 },
		.command = vitro_command_copy(command),
		.result = calloc(1, sizeof(*process->result)),
		.instance = INSTANCE_INIT,
		.state = SCRATCH_INIT,
	};
	if (process->result)
		process->result->connections.file = -1;
	if (!process->command || !process->result ||
	    collect_env_values(&process->secrets, &command->secret_env) < 0)
		return error_no_memory(err);
	*created = take_pointer(&process);
	return 0;
}

int process_hide_bound_secrets(struct vitro_process *process, struct spawn *spawn,
			       struct vitro_error *err)
{
	const struct bound_secrets *bound = &process->bound_secrets;

	if (bound_secrets_hide(bound, &spawn->argv) < 0 ||
	    bound_secrets_hide(bound, &spawn->env) < 0 ||
	    bound_secrets_hide(bound, &process->secrets) < 0)
		return error_no_memory(err);
	return 0;
}

int process_describe(struct vitro_process *process, const struct engine *engine, const char *image,
		     const struct limit limits[LIMIT_COUNT], struct vitro_error *err)
{
	process->result->engine = engine;
	memcpy(process->result->limits, limits, sizeof(process->result->limits));
	return set_text(&process->result->image, image, err);
}

int process_track_connections(struct vitro_process *process, uint32_t network, int dir,
			      struct vitro_error *err)
{
	const struct engine *engine = process->result->engine;

	process->result->network = network;
	process->result->is_network_open = engine->is_network_open && engine->is_network_open(dir);
	return network == NETWORK_ALLOW_LIST
		       ? connections_begin(&process->result->connections, dir, err)
		       : 0;
}

/* The command never starts, but its process must behave like any other. */
static int answer_cancelled(struct vitro_process *process, struct vitro_error *err)
{
	const struct termination termination = { .outcome = VITRO_CANCELLED,
						 .exit_code = -1,
						 .message = "cancelled" };
	AUTO_CLOSE int remote = -1;

	if (make_socket_pair(SOCK_STREAM, &process->request.request_fd, &remote) < 0)
		return error_from_errno(err, "cannot make a socket");
	answer_send(remote, 0, termination_codec, &termination, NULL);
	return 0;
}

/* Programs such as rg read a pipe on stdin, even an empty one, instead of their usual input. */
static bool has_no_input(const struct vitro_process *process)
{
	const struct vitro_command *command = process->command;
	struct stat st;

	if (command->streams[VITRO_STDIN] >= 0)
		return fstat(command->streams[VITRO_STDIN], &st) == 0 && is_null_device(&st);
	return command->input.size == 0 && (command->has_set_input || !process->is_spawned);
}

/* Only one pipe keeps the order of the two streams, but a capture has to tell them apart. */
static bool has_one_output(const struct vitro_command *command)
{
	struct stat out;
	struct stat err;

	return command->max_output == 0 && fstat(command->streams[VITRO_STDOUT], &out) == 0 &&
	       fstat(command->streams[VITRO_STDERR], &err) == 0 && out.st_dev == err.st_dev &&
	       out.st_ino == err.st_ino;
}

/* The result borrows from both arguments. */
static struct spawn complete_spawn(const struct vitro_process *process, const struct spawn *spawn)
{
	struct spawn sent = *spawn;

	sent.secrets = process->secrets;
	sent.no_input = has_no_input(process);
	sent.merges_output = has_one_output(process->command);
	return sent;
}

int process_begin(struct vitro_process *process, int control_fd, const struct spawn *spawn,
		  struct vitro_error *err)
{
	const struct vitro_cancel *cancel = process->command->cancel;
	int remote[4] = { -1, -1, -1, cancel_poll_fd(cancel) };
	int *local = process->pipes;
	const struct spawn sent = complete_spawn(process, spawn);
	int status;

	if (spawn->observe &&
	    !(process->result->event_reader = event_reader_new(spawn->observe, &process->secrets)))
		return error_no_memory(err);
	process->control_fd = control_fd;
	process->deadline =
		spawn->timeout_ms ? clock_after_ms(spawn->timeout_ms + ANSWER_TIMEOUT_MS) : NEVER;
	for (size_t i = 0; i < spawn->argv.count; i++)
		if (strlist_take(&process->result->argv,
				 mask_text(&process->secrets, spawn->argv.items[i])) < 0)
			return error_no_memory(err);
	if (make_pipe(&remote[0], &local[0]) < 0 || make_pipe(&local[1], &remote[1]) < 0 ||
	    make_pipe(&local[2], &remote[2]) < 0)
		status = error_from_errno(err, "cannot make a pipe");
	else if (cancel_has_fired(cancel))
		status = answer_cancelled(process, err);
	else
		status = request_open(&process->request, control_fd, FRAME_SPAWN, spawn_codec,
				      &sent, remote, cancel ? 4 : 3, err);
	close_fds(remote, 3);
	return status;
}

DEFINE_WIRE_RELEASE(release_row, struct detached_row, detached_row_codec)

static int await_started(struct vitro_process *process, int *pid, struct vitro_error *err)
{
	AUTO(release_row) struct detached_row row = { 0 };
	struct frame frame;

	TRY(request_await_start(&process->request, &frame, err));
	if (frame.type != FRAME_STARTED || frame_decode(&frame, detached_row_codec, &row) < 0)
		return error_set(err, VITRO_E_IO, "the program was ended before it could start");
	*pid = row.pid;
	process->skipped[VITRO_STDOUT] = row.first[0] & INT64_MAX / 2;
	process->skipped[VITRO_STDERR] = row.first[1] & INT64_MAX / 2;
	return strlist_extend(&process->result->argv, &row.argv) < 0 ? error_no_memory(err) : 0;
}

static int begin_as_follower(struct vitro_process *process, int control_fd, enum frame_type type,
			     wire_codec *codec, const void *body, int *pid, struct vitro_error *err)
{
	const struct vitro_cancel *cancel = process->command->cancel;
	int remote[3] = { -1, -1, cancel_poll_fd(cancel) };
	int status;

	process->control_fd = control_fd;
	process->deadline = NEVER;
	if (cancel_has_fired(cancel))
		return error_set(err, VITRO_E_CANCELLED, "cancelled");
	if (make_pipe(&process->pipes[VITRO_STDOUT], &remote[0]) < 0 ||
	    make_pipe(&process->pipes[VITRO_STDERR], &remote[1]) < 0)
		status = error_from_errno(err, "cannot make a pipe");
	else
		status = request_open(&process->request, control_fd, type, codec, body, remote,
				      cancel ? 3 : 2, err);
	close_fds(remote, 2);
	if (status == 0)
		status = await_started(process, pid, err);
	if (status < 0)
		mask_error(&process->secrets, err);
	return status;
}

int process_begin_detached(struct vitro_process *process, int control_fd, const struct spawn *spawn,
			   int *pid, struct vitro_error *err)
{
	const struct spawn sent = complete_spawn(process, spawn);

	return begin_as_follower(process, control_fd, FRAME_DETACH, spawn_codec, &sent, pid, err);
}

int process_begin_following(struct vitro_process *process, int control_fd, int pid, bool from_start,
			    struct vitro_error *err)
{
	const struct detached_request request = { .pid = pid,
						  .from_start = from_start,
						  .timeout_ms =
							  process->command->spawn.timeout_ms };

	return begin_as_follower(process, control_fd, FRAME_FOLLOW, detached_request_codec,
				 &request, &pid, err);
}

int vitro_process_take_stream(struct vitro_process *process, enum vitro_stream stream)
{
	if ((unsigned)stream > VITRO_STDERR || !process->result)
		return -1;
	process->is_taken[stream] = true;
	return take_fd(&process->pipes[stream]);
}

int vitro_process_end_fd(const struct vitro_process *process)
{
	return process->request.request_fd;
}

uint16_t vitro_process_host_port(const struct vitro_process *process, uint16_t sandbox_port)
{
	for (size_t i = 0; i < process->port_count; i++)
		if (process->ports[i].sandbox == sandbox_port)
			return (uint16_t)process->ports[i].host;
	return 0;
}

static int send_to_supervisor(const struct vitro_process *process, enum frame_type type,
			      uint32_t number)
{
	int saved = errno;
	int status = frame_send_number(process->request.request_fd, type, number);

	if (status < 0)
		status = errno == EAGAIN ? VITRO_E_TRANSPORT : VITRO_E_NOT_RUNNING;
	errno = saved;
	return status;
}

int vitro_process_signal(const struct vitro_process *process, int number)
{
	return number > 0 && number < NSIG
		       ? send_to_supervisor(process, FRAME_SIGNAL, (uint32_t)number)
		       : VITRO_E_USAGE;
}

int vitro_process_resize(const struct vitro_process *process, uint16_t rows, uint16_t columns)
{
	return send_to_supervisor(process, FRAME_RESIZE, (uint32_t)rows << 16 | columns);
}

/* Relative paths start at the command's own working directory (-w). */
static int copy_one_out(const struct vitro_process *process, const struct copy *copy,
			struct vitro_error *err)
{
	const char *workdir = process->command->spawn.workdir;
	AUTO_FREE char *path = workdir && copy->from[0] != '/'
				       ? format_text("%s/%s", workdir, copy->from)
				       : format_text("%s", copy->from);

	return path ? files_copy_out(process->control_fd, path, copy->to, err)
		    : error_no_memory(err);
}

static int copy_out(struct vitro_process *process, struct vitro_error *err)
{
	struct vitro_error **first = &process->result->copy_error;

	for (size_t i = 0; i < process->command->copy_out_count; i++) {
		struct vitro_error failure;

		if (copy_one_out(process, &process->command->copies_out[i], &failure) == 0 ||
		    *first)
			continue;
		*first = vitro_error_new();
		if (!*first)
			return error_no_memory(err);
		mask_error(&process->secrets, &failure);
		error_copy(*first, &failure);
	}
	return 0;
}

static void end_sandbox(struct vitro_process *process)
{
	bool is_left;

	/* The list of ports is kept, for vitro_process_host_port(). */
	helper_finish(&process->instance.keeper);
	is_left = process->state.dir >= 0 &&
		  faccessat(process->state.parent, process->state.id, F_OK, 0) == 0;
	scratch_release(&process->state);
	/* The keeper removes the directory, unless it failed or was killed. */
	if (is_left)
		scratch_sweep_deferring(NULL);
}

/*
 * The sandbox's processes are dead by now. Unless it holds host ports or writable mounts, the rest
 * of the cleanup can finish later.
 */
static void release_sandbox(struct vitro_process *process, bool succeeded)
{
	int keeper_conn = process->instance.keeper.keeper_conn.request_fd;

	process->is_exiting = succeeded && !process->holds_host_resources && keeper_conn >= 0 &&
			      shutdown(keeper_conn, SHUT_WR) == 0;
	if (!process->is_exiting)
		end_sandbox(process);
}

int vitro_process_wait(struct vitro_process *process, struct vitro_result **result,
		       struct vitro_error *err)
{
	CALL_SCOPE(process->context, NULL);
	struct vitro_result *made = process->result;
	int status;

	if (!made)
		return error_set(err, VITRO_E_USAGE, "the process was already waited for");
	status = process_relay_until_exit(process, err);
	if (status == 0)
		status = connections_end(&made->connections, &process->secrets, err);
	if (status == 0 && made->termination.exit_code > 0 && !made->termination.message[0])
		connections_explain(&made->connections, made->termination.message,
				    sizeof(made->termination.message));
	if (status == 0)
		status = copy_out(process, err);
	if (status == 0 && process->epilogue)
		status = process->epilogue(process->epilogue_context, err);
	if (status < 0)
		mask_error(&process->secrets, err);
	/*
	 * Do not close it, since a signal handler may be using it. To the supervisor, a shutdown
	 * looks the same.
	 */
	shutdown(process->request.request_fd, SHUT_RDWR);
	close_fds(process->pipes, ARRAY_SIZE(process->pipes));
	/* A stream that the caller took may still have output in flight through the supervisor. */
	if (status < 0 || !(process->is_taken[VITRO_STDOUT] || process->is_taken[VITRO_STDERR]))
		release_sandbox(process, status == 0);
	process->result = NULL;
	if (status == 0)
		*result = made;
	else
		vitro_result_free(made);
	return status;
}

/* The supervisor answers once the process tree is dead. Events may arrive before that. */
static void await_answer(struct vitro_process *process)
{
	const uint64_t deadline = clock_after_ms(ANSWER_TIMEOUT_MS);

	while (!process->has_ended && clock_now() < deadline &&
	       wait_for_fd(process->request.request_fd, POLLIN, deadline) == 0 &&
	       process_read_supervisor(process, NULL) == 0)
		continue;
}

void vitro_process_free(struct vitro_process *process)
{
	CALL_SCOPE(process ? process->context : NULL, NULL);

	if (!process)
		return;
	if (process->result && process->request.request_fd >= 0 && process->state.dir < 0 &&
	    shutdown(process->request.request_fd, SHUT_WR) == 0)
		await_answer(process);
	request_close(&process->request);
	close_fds(process->pipes, ARRAY_SIZE(process->pipes));
	end_sandbox(process);
	instance_end(&process->instance);
	wire_free(spawn_codec, &process->spawn);
	vitro_command_free(process->command);
	vitro_result_free(process->result);
	strlist_release(&process->secrets);
	wire_free(bound_secrets_codec, &process->bound_secrets);
	free(process->workdir);
	free(process->user);
	free(process);
}

void vitro_process_free_nowait(struct vitro_process *process)
{
	if (process && process->is_exiting) {
		/* Unpin the image now, so that an immediate `image rm` can delete the layers. */
		unlinkat(process->state.dir, IMAGE_PIN_FILE, 0);
		request_close(&process->instance.keeper.keeper_conn);
		close_fd(&process->instance.keeper.pidfd);
		scratch_release(&process->state);
	}
	vitro_process_free(process);
}

void process_free_pointer(struct vitro_process **process)
{
	vitro_process_free(*process);
}

int process_wait_and_free(struct vitro_process *process, struct vitro_result **result,
			  struct vitro_error *err)
{
	int status = vitro_process_wait(process, result, err);

	vitro_process_free(process);
	return status;
}
