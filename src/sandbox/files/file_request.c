#include "sandbox/files/file_request.h"

#include <string.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "fs/transfer/stream.h"

/* Time for the supervisor to notice a broken pipe, or to report why it closed the pipe. */
#define FAILURE_ANSWER_TIMEOUT_MS 5000
/* Time for the supervisor to remove what a cancelled copy had created. */
#define UNDO_TIMEOUT_MS 60000

int file_request_open(struct file_request *transfer, int control_fd, enum frame_type type,
		      wire_codec *codec, const void *body, struct vitro_error *err)
{
	AUTO_CLOSE int remote_end = -1;
	const bool sends = type == FRAME_PUT || type == FRAME_STAGE;
	int status = sends ? make_pipe(&remote_end, &transfer->pipe)
			   : make_pipe(&transfer->pipe, &remote_end);

	if (status < 0 || set_nonblocking(transfer->pipe) < 0)
		return error_from_errno(err, "cannot make a pipe");
	return request_open(&transfer->request, control_fd, type, codec, body, &remote_end, 1, err);
}

int file_request_open_put(struct file_request *transfer, int control_fd,
			  const struct put_request *put, struct vitro_error *err)
{
	TRY(file_request_open(transfer, control_fd, FRAME_PUT, put_request_codec, put, err));
	return stream_writer_new(transfer->pipe, transfer->request.request_fd, &transfer->writer,
				 err);
}

int file_request_finish(struct file_request *transfer, int status, struct vitro_error *err)
{
	struct vitro_error remote_error;
	int answer;

	close_fd(&transfer->pipe);
	if (status == 0)
		return request_answer(&transfer->request, NULL, NULL,
				      clock_after_ms(STREAM_TIMEOUT_MS), err);
	if (cancel_has_fired(call_scope_current().cancel)) {
		request_answer(&transfer->request, NULL, NULL, clock_after_ms(UNDO_TIMEOUT_MS),
			       NULL);
		return call_check_cancel(err);
	}
	/*
	 * Wait even after a local failure, so that the supervisor can remove a partly written file.
	 */
	answer = request_answer(&transfer->request, NULL, NULL,
				clock_after_ms(FAILURE_ANSWER_TIMEOUT_MS), &remote_error);
	if (status != VITRO_E_TRANSPORT || answer == 0)
		return status;
	return error_copy(err, &remote_error);
}

void file_request_close(struct file_request *transfer)
{
	sink_release(&transfer->writer);
	close_fd(&transfer->pipe);
	request_close(&transfer->request);
}

int source_name(const char *source, char **name, struct vitro_error *err)
{
	const char *end = strchr(source, '\0');
	const char *start;
	size_t length;

	while (end > source && end[-1] == '/')
		end--;
	for (start = end; start > source && start[-1] != '/';)
		start--;
	length = (size_t)(end - start);
	if (length <= 2 && strspn(start, ".") >= length)
		return 0;
	*name = strndup(start, length);
	return *name ? 0 : error_no_memory(err);
}
