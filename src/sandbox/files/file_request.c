#include "sandbox/files/file_request.h"

#include <string.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "fs/transfer/stream.h"

/* For a supervisor that has only to notice a broken pipe, or to say why it broke it. */
#define LAST_WORD_MS 5000

int file_request_open(struct file_request *asked, int door, enum frame_type type, wire_codec *codec,
		      const void *body, struct vitro_error *err)
{
	AUTO_CLOSE int far = -1;
	const bool sends = type == FRAME_PUT || type == FRAME_STAGE;
	int status = sends ? make_pipe(&far, &asked->pipe) : make_pipe(&asked->pipe, &far);

	if (status < 0 || set_nonblocking(asked->pipe) < 0)
		return error_from_errno(err, "cannot make a pipe");
	return request_open(&asked->request, door, type, codec, body, &far, 1, err);
}

int file_request_finish(struct file_request *asked, int status, struct vitro_error *err)
{
	struct vitro_error theirs;
	int answer;

	close_fd(&asked->pipe);
	if (status == 0)
		return request_answer(&asked->request, NULL, NULL,
				      clock_after_ms(STREAM_PATIENCE_MS), err);
	/* Also after a failure here, the wait lets the other side remove a file that is cut. */
	answer = request_answer(&asked->request, NULL, NULL, clock_after_ms(LAST_WORD_MS), &theirs);
	if (status != VITRO_E_TRANSPORT || answer == 0)
		return status;
	error_copy(err, &theirs);
	return answer;
}

void file_request_close(struct file_request *asked)
{
	close_fd(&asked->pipe);
	request_close(&asked->request);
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
