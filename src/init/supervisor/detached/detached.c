#include "init/supervisor/detached/detached.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "fs/path.h"
#include "init/supervisor/detached/followers.h"
#include "init/supervisor/detached/input.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/state.h"
#include "proto/request.h"

#define MAX_RUNNING 256
#define MAX_ENDED 64
#define MAX_ENDED_BYTES (16U << 20)
/* A row must fit in a socket's buffer, so only the start of a longer command line is listed. */
#define MAX_ARGV_BYTES (16U << 10)
#define READ_SIZE (64U << 10)
/* Old output is dropped in pieces of this size, since the rest has to be moved each time. */
#define DROP_SIZE (256U << 10)
/* The kept output starts with a line if one starts this soon, so that no secret is cut in two. */
#define LINE_ROOM 4096U

DEFINE_WIRE_RELEASE(release_spawn, struct spawn, spawn_codec)

static void free_detached(struct detached *detached)
{
	close_fd(&detached->request_fd);
	close_fd(&detached->input);
	close_fds(detached->outputs, 2);
	inbox_release(&detached->inbox);
	buffer_release(&detached->kept[0]);
	buffer_release(&detached->kept[1]);
	wire_free(detached_row_codec, &detached->row);
	free(detached->failure);
	free(detached);
}

int detached_find(const struct supervisor *sup, pid_t pid, struct detached **found,
		  struct vitro_error *err)
{
	/* The kernel uses pids again, so the latest is the one that is meant. */
	TAILQ_FOREACH_REVERSE (*found, &sup->detached, detached_list, link)
		if (pid > 0 && (*found)->row.pid == pid)
			return 0;
	return error_set(err, VITRO_E_NO_SUCH_COMMAND, "the sandbox has no detached command %d",
			 pid);
}

static int check_room(const struct supervisor *sup, const char *name, struct vitro_error *err)
{
	const struct detached *other;
	size_t running = 0;

	TAILQ_FOREACH (other, &sup->detached, link) {
		if (other->row.has_ended)
			continue;
		if (name && other->row.name && strcmp(name, other->row.name) == 0)
			return error_set(err, VITRO_E_NAME_TAKEN,
					 "a command with the name '%s' is running", name);
		if (++running == MAX_RUNNING)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "the sandbox already runs %d detached commands",
					 MAX_RUNNING);
	}
	return 0;
}

/* Masks before it truncates, so that no part of a secret is left. */
static int describe(const struct supervisor *sup, struct spawn *spawn, struct detached_row *row)
{
	size_t room = MAX_ARGV_BYTES;

	for (size_t i = 0; i < spawn->argv.count && room > 0; i++) {
		AUTO_FREE char *word = mask_text(&sup->settings->secrets, spawn->argv.items[i]);

		TRY(strlist_take(&row->argv, word ? strndup(word, room) : NULL));
		room -= MIN(room, strlen(word) + 8);
	}
	row->name = take_pointer(&spawn->name);
	row->terminal = spawn->terminal;
	row->started = time(NULL);
	row->workdir = path_clean(sup->settings->workdir, spawn->workdir ? spawn->workdir : ".");
	return row->workdir ? 0 : -1;
}

static int open_request(struct detached *detached, struct incoming_request *call)
{
	TRY(make_socket_pair(SOCK_STREAM, &detached->request_fd, &call->request_fd));
	TRY(set_nonblocking(detached->request_fd));
	TRY(set_nonblocking(call->request_fd));
	TRY(make_pipe(&call->pipes[VITRO_STDIN], &detached->input));
	TRY(set_nonblocking(detached->input));
	for (int i = 0; i < 2; i++) {
		TRY(make_pipe(&detached->outputs[i], &call->pipes[VITRO_STDOUT + i]));
		TRY(set_nonblocking(detached->outputs[i]));
	}
	return 0;
}

static int start_command(struct supervisor *sup, struct detached *detached,
			 const struct frame *frame, struct vitro_error *err)
{
	struct incoming_request call = { .request_fd = -1, .pipes = { -1, -1, -1, -1 } };
	const int status = open_request(detached, &call) < 0
				   ? error_from_errno(err, "cannot make the program's pipes")
				   : command_start(sup, &call, frame, err);

	close_fd(&call.request_fd);
	close_fds(call.pipes, ARRAY_SIZE(call.pipes));
	return status;
}

int detached_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		   struct vitro_error *err)
{
	AUTO(release_spawn) struct spawn spawn = { 0 };
	struct detached *detached;
	int status;

	if (frame_decode(frame, spawn_codec, &spawn) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the command");
	TRY(check_room(sup, spawn.name, err));
	if (!(detached = malloc(sizeof(*detached))))
		return error_no_memory(err);
	*detached = (struct detached){ .request_fd = -1, .input = -1, .outputs = { -1, -1 } };
	TAILQ_INIT(&detached->writers);
	status = start_command(sup, detached, frame, err);
	if (status == 0 && describe(sup, &spawn, &detached->row) < 0)
		status = error_no_memory(err);
	if (status == 0)
		status = follower_add(detached, call, &(struct detached_request){ 0 }, err);
	/* Closing its request kills a command that has started. */
	if (status < 0)
		free_detached(detached);
	else
		TAILQ_INSERT_TAIL(&sup->detached, detached, link);
	return status;
}

static bool is_full(const struct buffer *kept)
{
	return kept->size >= DETACHED_KEPT_BYTES + DROP_SIZE + LINE_ROOM;
}

/* Nothing that a follower has yet to get is dropped. The program then waits for it. */
static void drop_old_output(struct detached *detached, int output)
{
	struct buffer *kept = &detached->kept[output];
	uint64_t *first = &detached->row.first[output];
	const char *line_end;
	size_t size = DROP_SIZE;

	if (!is_full(kept) || followers_oldest_offset(detached, output) < *first + size + LINE_ROOM)
		return;
	line_end = memchr(kept->data + size, '\n', LINE_ROOM);
	if (line_end)
		size = (size_t)(line_end + 1 - kept->data);
	buffer_consume(kept, size);
	*first += size;
}

static void read_output(struct detached *detached, int output)
{
	const ssize_t got =
		read_append(detached->outputs[output], READ_SIZE, &detached->kept[output]);

	if (got > 0)
		detached->row.end[output] += (size_t)got;
	else if (got == 0 || errno != EAGAIN)
		close_fd(&detached->outputs[output]);
}

static void read_answer(struct detached *detached)
{
	const ssize_t got = inbox_fill(&detached->inbox, detached->request_fd);
	struct vitro_error err;
	struct frame frame;
	int found;

	if (got < 0 && errno == EAGAIN)
		return;
	while ((found = inbox_next(&detached->inbox, &frame)) > 0 && frame.type == FRAME_STARTED)
		frame_decode(&frame, number_codec, &detached->row.pid);
	if (found == 0 && got > 0)
		return;
	if ((found > 0 ? answer_decode(&frame, termination_codec, &detached->row.termination, &err)
		       : error_no_memory(&err)) < 0) {
		detached->row.termination =
			(struct termination){ .outcome = VITRO_CANCELLED, .exit_code = -1 };
		if ((detached->failure = malloc(sizeof(err))))
			*detached->failure = err;
	}
	close_fd(&detached->request_fd);
	close_fd(&detached->input);
}

void detached_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct detached *detached;

	TAILQ_FOREACH (detached, &sup->detached, link) {
		loop_watch(loop, detached->request_fd, POLLIN);
		for (int i = 0; i < 2; i++)
			if (!is_full(&detached->kept[i]))
				loop_watch(loop, detached->outputs[i], POLLIN);
		input_watch(detached, loop);
		followers_watch(detached, loop);
	}
}

static void step(struct detached *detached, const struct loop *loop)
{
	if (loop_events(loop, detached->request_fd))
		read_answer(detached);
	for (int i = 0; i < 2; i++)
		if (loop_events(loop, detached->outputs[i]))
			read_output(detached, i);
	detached->row.has_ended =
		detached->request_fd < 0 && detached->outputs[0] < 0 && detached->outputs[1] < 0;
	input_step(detached, loop);
	followers_step(detached, loop);
	drop_old_output(detached, 0);
	drop_old_output(detached, 1);
}

/* Forgets the earliest of the commands that have ended, and those that never ran. */
static void retire(struct supervisor *sup)
{
	size_t count = 0, bytes = 0;

	for (struct detached *at = TAILQ_FIRST(&sup->detached); at; at = TAILQ_NEXT(at, link)) {
		count += at->row.has_ended;
		bytes += at->row.has_ended ? at->kept[0].size + at->kept[1].size : 0;
	}
	for (struct detached *at = TAILQ_FIRST(&sup->detached), *next; at; at = next) {
		next = TAILQ_NEXT(at, link);
		if (!at->row.has_ended || !LIST_EMPTY(&at->followers) ||
		    (at->row.pid && count <= MAX_ENDED && bytes <= MAX_ENDED_BYTES))
			continue;
		count--;
		bytes -= at->kept[0].size + at->kept[1].size;
		TAILQ_REMOVE(&sup->detached, at, link);
		free_detached(at);
	}
}

void detached_step(struct supervisor *sup, const struct loop *loop)
{
	struct detached_list just_ended = TAILQ_HEAD_INITIALIZER(just_ended);

	for (struct detached *at = TAILQ_FIRST(&sup->detached), *next; at; at = next) {
		const bool had_ended = at->row.has_ended;

		next = TAILQ_NEXT(at, link);
		step(at, loop);
		if (at->row.has_ended == had_ended)
			continue;
		TAILQ_REMOVE(&sup->detached, at, link);
		TAILQ_INSERT_TAIL(&just_ended, at, link);
	}
	/* So a command that ran for long is not the first to be forgotten. */
	TAILQ_CONCAT(&sup->detached, &just_ended, link);
	retire(sup);
}

bool detached_are_delivered(const struct supervisor *sup)
{
	const struct detached *detached;

	TAILQ_FOREACH (detached, &sup->detached, link)
		if (!LIST_EMPTY(&detached->followers))
			return false;
	return true;
}
