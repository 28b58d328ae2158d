/* The library's side of a running command: its streams, and the supervisor's last word on it. */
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

/* After a cancel: how long a reader that has stalled is waited for. */
#define CANCEL_FLUSH_MS 1500
/* After the end: how long the sandbox may take over the next piece of output. */
#define DELIVERY_MS 60000
#define MOST_HEARD_LATE (64U << 20)

struct attendance {
	struct vitro_process *process;
	struct loop loop;
	struct relay relays[3];
	struct capture captures[3];
	bool has_ended;
	size_t heard_late;   /* bytes, after the deadline */
	uint64_t give_up_at; /* NEVER until a cancel */
};

static const char *const stream_names[] = { "stdin", "stdout", "stderr" };

static void release(struct attendance *at)
{
	loop_release(&at->loop);
	for (int i = 0; i < 3; i++) {
		relay_release(&at->relays[i]);
		capture_release(&at->captures[i]);
	}
}

static int start_relays(struct attendance *at)
{
	const struct vitro_command *command = at->process->command;
	int *pipes = at->process->pipes;

	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++) {
		at->captures[i].limit = command->max_output;
		at->captures[i].mask.secrets = &at->process->secrets;
		if (pipes[i] < 0)
			continue;
		TRY(set_nonblocking(pipes[i]));
		relay_start(&at->relays[i], pipes[i], command->streams[i],
			    command->max_output > 0 ? capture_feed : NULL, &at->captures[i]);
	}
	if (command->streams[VITRO_STDIN] < 0 && command->input.size == 0)
		close_fd(&pipes[VITRO_STDIN]);
	if (pipes[VITRO_STDIN] < 0)
		return 0;
	TRY(set_nonblocking(pipes[VITRO_STDIN]));
	if (command->streams[VITRO_STDIN] < 0)
		return relay_start_bytes(&at->relays[VITRO_STDIN], command->input.data,
					 command->input.size, pipes[VITRO_STDIN]);
	relay_start(&at->relays[VITRO_STDIN], command->streams[VITRO_STDIN], pipes[VITRO_STDIN],
		    NULL, NULL);
	return 0;
}

/* Closing the pipe passes on both an end of input and a reader's leaving. */
static int step_relay(struct attendance *at, enum vitro_stream stream, struct vitro_error *err)
{
	struct relay *relay = &at->relays[stream];

	relay_step(relay, &at->loop);
	if (!relay_has_ended(relay))
		return 0;
	close_fd(&at->process->pipes[stream]);
	errno = relay->cause;
	/* nohup leaves a stdin that cannot be read, and means an empty one. */
	if (relay->state == RELAY_READ_FAILED && (stream != VITRO_STDIN || errno != EBADF))
		return error_from_errno(err, "cannot read the program's %s", stream_names[stream]);
	if (relay->state == RELAY_WRITE_FAILED)
		return error_from_errno(err, "cannot write the program's %s", stream_names[stream]);
	return 0;
}

static bool makes_sense(const struct ending *ending)
{
	if (ending->outcome > VITRO_NOT_EXECUTABLE || ending->signal < 0 ||
	    ending->signal >= NSIG || ending->stdout_bytes > INT64_MAX ||
	    ending->stderr_bytes > INT64_MAX)
		return false;
	if (ending->outcome == VITRO_EXITED)
		return ending->exit_code >= 0 && ending->exit_code <= 255 && ending->signal == 0;
	return ending->outcome != VITRO_SIGNALED || ending->signal > 0;
}

/* With cgroup v2 a kubelet kills the whole container. What had arrived is all that is known. */
static void end_with_sandbox(struct vitro_process *process)
{
	struct vitro_result *result = process->result;

	result->ending =
		(struct ending){ .outcome = VITRO_OOM, .exit_code = -1, .signal = SIGKILL };
	memset(result->ending.usage, -1, sizeof(result->ending.usage));
	memset(result->ending.reached, -1, sizeof(result->ending.reached));
	result->ending.reached[VITRO_MEMORY] = 1;
	snprintf(result->ending.message, sizeof(result->ending.message),
		 "killed, with its whole sandbox, for using more than the memory limit of %s",
		 describe_size(result->limits[VITRO_MEMORY].value).text);
	result->is_cut_short = true;
}

static int take_ending(struct vitro_process *process, const struct frame *frame,
		       struct vitro_error *err)
{
	struct vitro_error why;

	if (answer_decode(frame, ending_codec, &process->result->ending, &why) == 0)
		return 0;
	if (why.fault == FAULT_OOM && process->result->engine->is_cluster) {
		end_with_sandbox(process);
		return 0;
	}
	error_copy(err, &why);
	return why.code;
}

int process_hear(struct vitro_process *process, struct vitro_error *err)
{
	struct request *request = &process->request;
	struct vitro_result *result = process->result;
	ssize_t got = inbox_fill(&request->inbox, request->control);
	struct frame frame;
	int found;

	while ((found = inbox_next(&request->inbox, &frame)) > 0 && frame.type == FRAME_EVENT &&
	       result->witness)
		if (witness_hear(result->witness, &frame) < 0)
			return error_with_errno(err, VITRO_E_TRANSPORT,
						"cannot take in what the sandbox observed");
	if (found == 0 && got > 0)
		return 0;
	if (found <= 0) {
		TRY(check_not_stopped(process->door, err));
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox ended without saying what became of the program");
	}
	TRY(take_ending(process, &frame, err));
	if (!makes_sense(&result->ending))
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox's answer makes no sense");
	process->has_ended = true;
	return 0;
}

static void note_end(struct attendance *at)
{
	at->has_ended = at->process->has_ended;
	if (!at->has_ended)
		return;
	relay_release(&at->relays[VITRO_STDIN]);
	close_fd(&at->process->pipes[VITRO_STDIN]);
}

static int hear_supervisor(struct attendance *at, struct vitro_error *err)
{
	const size_t before =
		at->process->request.inbox.bytes.size - at->process->request.inbox.used;

	TRY(process_hear(at->process, err));
	/* What was on its way is far less, so this is a stream that is not going to end. */
	if (clock_now() > at->process->deadline &&
	    (at->heard_late += at->process->request.inbox.bytes.size - before) > MOST_HEARD_LATE)
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox goes on past the deadline");
	note_end(at);
	return 0;
}

static bool is_held_up_by_reader(const struct attendance *at)
{
	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		if (at->relays[i].state == RELAY_FLOWING && at->relays[i].sink_is_full)
			return true;
	return false;
}

static bool is_over(const struct attendance *at)
{
	return at->has_ended && at->relays[VITRO_STDOUT].state != RELAY_FLOWING &&
	       at->relays[VITRO_STDERR].state != RELAY_FLOWING;
}

/* Output is lost from here on, so the outcome must not read as a success. */
static void give_up_on_reader(struct attendance *at)
{
	struct ending *ending = &at->process->result->ending;

	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		if (at->relays[i].state == RELAY_FLOWING)
			at->relays[i].state = RELAY_SINK_GONE;
	ending->outcome = VITRO_CANCELLED;
	snprintf(ending->message, sizeof(ending->message),
		 "cancelled before all output was delivered");
}

static int turn(struct attendance *at, struct vitro_error *err)
{
	struct vitro_process *process = at->process;
	const struct vitro_cancel *cancel = process->command->cancel;
	int cancel_fd = cancel && at->give_up_at == NEVER ? cancel->fd : -1;
	int control = at->has_ended ? -1 : process->request.control;
	uint64_t deadline = process->deadline;

	if (at->has_ended)
		deadline = is_held_up_by_reader(at) ? at->give_up_at : clock_after_ms(DELIVERY_MS);
	loop_begin(&at->loop);
	loop_wake_at(&at->loop, deadline);
	loop_watch(&at->loop, control, POLLIN);
	loop_watch(&at->loop, cancel_fd, POLLIN);
	for (int i = 0; i < 3; i++)
		relay_watch(&at->relays[i], &at->loop);
	if (loop_wait(&at->loop) < 0)
		return error_from_errno(err, "cannot wait for the program");

	/* The supervisor watches the token too, and does the killing. */
	if (loop_events(&at->loop, cancel_fd))
		at->give_up_at = clock_after_ms(CANCEL_FLUSH_MS);
	for (enum vitro_stream i = VITRO_STDIN; i <= VITRO_STDERR; i++)
		TRY(step_relay(at, i, err));
	if (loop_events(&at->loop, control))
		return hear_supervisor(at, err);
	if (clock_now() < deadline || is_over(at))
		return 0;
	if (at->has_ended && deadline == at->give_up_at) {
		give_up_on_reader(at);
		return 0;
	}
	/* This process may itself have been stopped or held up all that time. */
	if (at->has_ended ? loop_had_events(&at->loop) : wait_for_fd(control, POLLIN, 0) == 0)
		return 0;
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox has stopped answering");
}

static int finish_output(struct attendance *at, enum vitro_stream stream, uint64_t written,
			 struct vitro_error *err)
{
	struct output *output = &at->process->result->outputs[stream];
	const struct relay *relay = &at->relays[stream];

	if (at->process->result->is_cut_short)
		written = relay->taken;
	if (relay->state == RELAY_DONE && relay->taken != written)
		return error_set(err, VITRO_E_TRANSPORT,
				 "the sandbox ended before all of %s had come",
				 stream_names[stream]);
	if (capture_finish(&at->captures[stream], output) < 0)
		return error_no_memory(err);
	output->total = written;
	output->is_truncated |= written > (relay->tap ? relay->taken : 0);
	return 0;
}

int process_attend(struct vitro_process *process, struct vitro_error *err)
{
	AUTO(release) struct attendance at = { .process = process, .give_up_at = NEVER };
	struct ending *ending = &process->result->ending;
	HOLD_SIGPIPE;

	if (start_relays(&at) < 0)
		return error_from_errno(err, "cannot carry the program's streams");
	note_end(&at);
	while (!is_over(&at))
		TRY(turn(&at, err));
	if (process->secrets.count > 0)
		mask_in_place(&process->secrets, ending->message, sizeof(ending->message));
	TRY(finish_output(&at, VITRO_STDOUT, ending->stdout_bytes, err));
	TRY(finish_output(&at, VITRO_STDERR, ending->stderr_bytes, err));
	if (witness_conclude(process->result->witness, ending, process->result->outputs) < 0)
		return error_no_memory(err);
	return 0;
}
