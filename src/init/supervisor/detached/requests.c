/* Serves the requests about a detached command that has already started. */
#include "init/supervisor/detached/followers.h"
#include "init/supervisor/detached/input.h"
#include "init/supervisor/state.h"
#include "proto/request.h"

DEFINE_WIRE_RELEASE(release_request, struct detached_request, detached_request_codec)

static int find_subject(const struct supervisor *sup, const struct frame *frame,
			struct detached_request *request, struct detached **detached,
			struct vitro_error *err)
{
	if (frame_decode(frame, detached_request_codec, request) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	return detached_find(sup, request->pid, detached, err);
}

int detached_serve(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		   struct vitro_error *err)
{
	AUTO(release_request) struct detached_request request = { 0 };
	struct detached *detached;

	TRY(find_subject(sup, frame, &request, &detached, err));
	if (frame->type == FRAME_FOLLOW)
		return follower_add(detached, call, &request, err);
	if (frame->type == FRAME_DETACHED_INPUT && detached->request_fd >= 0)
		return input_add(detached, call, &request, err);
	if (detached->request_fd < 0 ||
	    frame_send_number(detached->request_fd, frame->type, request.number) < 0)
		return error_set(err, VITRO_E_NO_SUCH_COMMAND, "the command %d has ended",
				 request.pid);
	answer_send(call->request_fd, 0, NULL, NULL, err);
	return 0;
}

/* The rows borrow their strings. */
static int list(const struct supervisor *sup, struct detached_table *table, struct vitro_error *err)
{
	const struct detached *detached;

	TAILQ_FOREACH (detached, &sup->detached, link) {
		if (!detached->row.pid)
			continue;
		if (!ARRAY_ADD(table->rows, table->count))
			return error_no_memory(err);
		table->rows[table->count - 1] = detached->row;
	}
	return 0;
}

/* The output borrows its bytes. */
static int find_output(const struct supervisor *sup, const struct frame *frame,
		       struct detached_output *output, struct vitro_error *err)
{
	AUTO(release_request) struct detached_request request = { 0 };
	struct detached *detached;
	int index;

	TRY(find_subject(sup, frame, &request, &detached, err));
	index = request.number == VITRO_STDERR;
	*output = (struct detached_output){ detached->row.first[index], detached->kept[index],
					    detached->outputs[index] < 0 };
	return 0;
}

void detached_answer_query(const struct supervisor *sup, const struct frame *frame, int request_fd)
{
	struct detached_output output = { 0 };
	struct detached_table table = { 0 };
	struct vitro_error err;

	if (frame->type == FRAME_DETACHED_LIST)
		answer_send(request_fd, list(sup, &table, &err), detached_table_codec, &table,
			    &err);
	else
		answer_send(request_fd, find_output(sup, frame, &output, &err),
			    detached_output_codec, &output, &err);
	free(table.rows);
}
