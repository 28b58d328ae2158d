/*
 * The library's side of a running command: relays its streams and receives its exit status from the
 * supervisor.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/relay.h"
#include "base/sigpipe.h"
#include "base/text/quantity.h"
#include "proto/stop_reason.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/process/process.h"

/* How long to wait for a stalled reader after a cancellation. */
#define CANCEL_FLUSH_MS 1500
/* How long to wait for the next piece of output after the command has ended. */
#define OUTPUT_TIMEOUT_MS 60000
#define MAX_LATE_BYTES (64U << 20)

struct process_io {
	struct vitro_process *process;
	struct loop loop;
	struct relay relays[3];
	struct capture captures[3];
	bool has_ended;
	size_t late_bytes;   /* bytes received after the deadline */
	uint64_t give_up_at; /* NEVER until the command is cancelled */
};

static const char *const stream_names[] = { "stdin", "stdout", "stderr" };

static void process_io_release(struct process_io *io)
{
	loop_release(&io->loop);
	for (int i = 0; i < 3; i++) {
		relay_release(&io->relays[i]);
		capture_release(&io->captures[i]);
	}
}

static void capture_stdout(void *context, const char *bytes, size_t size)
{
	struct process_io *io = context;

	capture_feed(&io->captures[VITRO_STDOUT], bytes, size);
}

static void capture_stderr(void *context, const char *bytes, size_t size)
{
	struct process_io *io = context;

	capture_feed(&io->captures[VITRO_STDERR], bytes, size);
	if (io->process->stderr_tap)
		io->process->stderr_tap(io->process->stderr_tap_context, bytes, size);
}

static int start_relays(struct process_io *io)
{
	const struct vitro_command *command = io->process->command;
	int *pipes = io->process->pipes;

	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++) {
		relay_tap *capture = i == VITRO_STDOUT ? capture_stdout : capture_stderr;

		io->captures[i].limit = command->max_output;
		io->captures[i].mask.secrets = &io->process->secrets;
		if (pipes[i] < 0)
			continue;
		TRY(set_nonblocking(pipes[i]));
		relay_start(&io->relays[i], pipes[i], command->streams[i],
			    command->max_output > 0 ? capture : NULL, io);
	}
	if (command->streams[VITRO_STDIN] < 0 && command->input.size == 0)
		close_fd(&pipes[VITRO_STDIN]);
	if (pipes[VITRO_STDIN] < 0)
		return 0;
	TRY(set_nonblocking(pipes[VITRO_STDIN]));
	if (command->streams[VITRO_STDIN] < 0)
		return relay_start_bytes(&io->relays[VITRO_STDIN], command->input.data,
					 command->input.size, pipes[VITRO_STDIN]);
	relay_start(&io->relays[VITRO_STDIN], command->streams[VITRO_STDIN], pipes[VITRO_STDIN],
		    NULL, NULL);
	return 0;
}

/* Closing the pipe propagates both the end of input and a reader that has gone away. */
static int step_relay(struct process_io *io, enum vitro_stream stream, struct vitro_error *err)
{
	struct relay *relay = &io->relays[stream];

	relay_step(relay, &io->loop);
	if (!relay_has_ended(relay))
		return 0;
	close_fd(&io->process->pipes[stream]);
	errno = relay->cause;
	/* nohup leaves an unreadable stdin, which should be treated as empty. */
	if (relay->state == RELAY_READ_FAILED && (stream != VITRO_STDIN || errno != EBADF))
		return error_from_errno(err, "cannot read the program's %s", stream_names[stream]);
	if (relay->state == RELAY_WRITE_FAILED)
		return error_from_errno(err, "cannot write the program's %s", stream_names[stream]);
	return 0;
}

static bool is_valid_exit(const struct termination *termination)
{
	if (termination->outcome > VITRO_NOT_EXECUTABLE || termination->signal < 0 ||
	    termination->signal >= NSIG || termination->stdout_bytes > INT64_MAX ||
	    termination->stderr_bytes > INT64_MAX)
		return false;
	if (termination->outcome == VITRO_EXITED)
		return termination->exit_code >= 0 && termination->exit_code <= 255 &&
		       termination->signal == 0;
	return termination->outcome != VITRO_SIGNALED || termination->signal > 0;
}

/*
 * With cgroup v2, the kubelet kills the whole container on OOM. Only what has already arrived is
 * known.
 */
static void record_sandbox_oom(struct vitro_process *process)
{
	struct vitro_result *result = process->result;

	result->termination =
		(struct termination){ .outcome = VITRO_OOM, .exit_code = -1, .signal = SIGKILL };
	memset(result->termination.usage, -1, sizeof(result->termination.usage));
	memset(result->termination.reached, -1, sizeof(result->termination.reached));
	result->termination.reached[VITRO_MEMORY] = 1;
	snprintf(result->termination.message, sizeof(result->termination.message),
		 "killed, with its whole sandbox, for using more than the memory limit of %s",
		 describe_size(result->limits[VITRO_MEMORY].value).text);
	result->is_cut_short = true;
}

static int decode_exit(struct vitro_process *process, const struct frame *frame,
		       struct vitro_error *err)
{
	struct vitro_error why;

	if (answer_decode(frame, termination_codec, &process->result->termination, &why) == 0)
		return 0;
	if (why.fault == FAULT_OOM && process->result->engine->oom_kills_sandbox) {
		record_sandbox_oom(process);
		return 0;
	}
	return error_copy(err, &why);
}

int process_read_supervisor(struct vitro_process *process, struct vitro_error *err)
{
	struct request *request = &process->request;
	struct vitro_result *result = process->result;
	ssize_t got = inbox_fill(&request->inbox, request->request_fd);
	struct frame frame;
	int found;

	while ((found = inbox_next(&request->inbox, &frame)) > 0 && frame.type == FRAME_EVENT &&
	       result->event_reader)
		if (event_reader_feed(result->event_reader, &frame) < 0)
			return error_with_errno(err, VITRO_E_TRANSPORT,
						"cannot read the sandbox's observation events");
	if (found == 0 && got > 0)
		return 0;
	if (found <= 0) {
		TRY(check_not_stopped(process->control_fd, err));
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox ended without reporting the program's exit status");
	}
	TRY(decode_exit(process, &frame, err));
	if (!is_valid_exit(&result->termination))
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent an invalid answer");
	process->has_ended = true;
	return 0;
}

static void close_stdin_if_ended(struct process_io *io)
{
	io->has_ended = io->process->has_ended;
	if (!io->has_ended)
		return;
	relay_release(&io->relays[VITRO_STDIN]);
	close_fd(&io->process->pipes[VITRO_STDIN]);
}

static int read_supervisor(struct process_io *io, struct vitro_error *err)
{
	const size_t before =
		io->process->request.inbox.bytes.size - io->process->request.inbox.used;

	TRY(process_read_supervisor(io->process, err));
	/*
	 * Far less than this can have been in flight at the deadline, so the stream is not going to
	 * end.
	 */
	if (clock_now() > io->process->deadline &&
	    (io->late_bytes += io->process->request.inbox.bytes.size - before) > MAX_LATE_BYTES)
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox is still sending events after the deadline");
	close_stdin_if_ended(io);
	return 0;
}

static bool is_blocked_on_reader(const struct process_io *io)
{
	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		if (io->relays[i].state == RELAY_FLOWING && io->relays[i].sink_is_full)
			return true;
	return false;
}

static bool is_finished(const struct process_io *io)
{
	return io->has_ended && io->relays[VITRO_STDOUT].state != RELAY_FLOWING &&
	       io->relays[VITRO_STDERR].state != RELAY_FLOWING;
}

/* Output is lost from here on, so the outcome must not read as a success. */
static void give_up_on_reader(struct process_io *io)
{
	struct termination *termination = &io->process->result->termination;

	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		if (io->relays[i].state == RELAY_FLOWING)
			io->relays[i].state = RELAY_SINK_GONE;
	termination->outcome = VITRO_CANCELLED;
	snprintf(termination->message, sizeof(termination->message),
		 "cancelled before all output was delivered");
}

static int poll_once(struct process_io *io, struct vitro_error *err)
{
	struct vitro_process *process = io->process;
	const struct vitro_cancel *cancel = process->command->cancel;
	int cancel_fd = cancel && io->give_up_at == NEVER ? cancel->fd : -1;
	int control = io->has_ended ? -1 : process->request.request_fd;
	uint64_t deadline = process->deadline;

	if (io->has_ended)
		deadline = is_blocked_on_reader(io) ? io->give_up_at
						    : clock_after_ms(OUTPUT_TIMEOUT_MS);
	loop_begin(&io->loop);
	loop_wake_at(&io->loop, deadline);
	loop_watch(&io->loop, control, POLLIN);
	loop_watch(&io->loop, cancel_fd, POLLIN);
	for (int i = 0; i < 3; i++)
		relay_watch(&io->relays[i], &io->loop);
	if (loop_wait(&io->loop) < 0)
		return error_from_errno(err, "cannot wait for the program");

	/* The supervisor watches the token too, and does the killing. */
	if (loop_events(&io->loop, cancel_fd))
		io->give_up_at = clock_after_ms(CANCEL_FLUSH_MS);
	for (enum vitro_stream i = VITRO_STDIN; i <= VITRO_STDERR; i++)
		TRY(step_relay(io, i, err));
	if (loop_events(&io->loop, control))
		return read_supervisor(io, err);
	if (clock_now() < deadline || is_finished(io))
		return 0;
	if (io->has_ended && deadline == io->give_up_at) {
		give_up_on_reader(io);
		return 0;
	}
	/*
	 * This process may itself have been stopped or delayed all that time, so check once more.
	 */
	if (io->has_ended ? loop_had_events(&io->loop) : wait_for_fd(control, POLLIN, 0) == 0)
		return 0;
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox has stopped answering");
}

static int finish_output(struct process_io *io, enum vitro_stream stream, uint64_t written,
			 struct vitro_error *err)
{
	struct output *output = &io->process->result->outputs[stream];
	const struct relay *relay = &io->relays[stream];

	if (io->process->result->is_cut_short)
		written = relay->taken;
	if (relay->state == RELAY_DONE && relay->taken != written)
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox ended before all of %s had come",
				 stream_names[stream]);
	if (capture_finish(&io->captures[stream], output) < 0)
		return error_no_memory(err);
	if (!output->is_truncated && io->process->skipped[stream] > 0)
		output->cut_at = 0;
	output->total = written + io->process->skipped[stream];
	output->is_truncated |= output->total > (relay->tap ? relay->taken : 0);
	return 0;
}

int process_relay_until_exit(struct vitro_process *process, struct vitro_error *err)
{
	AUTO(process_io_release) struct process_io io = { .process = process, .give_up_at = NEVER };
	struct termination *termination = &process->result->termination;
	HOLD_SIGPIPE;

	if (start_relays(&io) < 0)
		return error_from_errno(err, "cannot relay the program's streams");
	close_stdin_if_ended(&io);
	while (!is_finished(&io))
		TRY(poll_once(&io, err));
	if (process->secrets.count > 0)
		mask_in_place(&process->secrets, termination->message,
			      sizeof(termination->message));
	TRY(finish_output(&io, VITRO_STDOUT, termination->stdout_bytes, err));
	TRY(finish_output(&io, VITRO_STDERR, termination->stderr_bytes, err));
	if (event_reader_finish(process->result->event_reader, termination,
				process->result->outputs) < 0)
		return error_no_memory(err);
	return 0;
}
