#include "sandbox/process/started.h"

#include "base/clock.h"
#include "proto/stop_reason.h"

int request_await_start(struct request *request, struct frame *frame, struct vitro_error *err)
{
	struct termination termination = { 0 };

	if (inbox_wait(&request->inbox, request->request_fd, NEVER, frame) < 0) {
		const int status =
			error_with_errno(err, VITRO_E_TRANSPORT, "cannot start the program");

		TRY(check_not_stopped(request->control_fd, err));
		return status;
	}
	if (frame->type == FRAME_STARTED)
		return 0;
	TRY(answer_decode(frame, termination_codec, &termination, err));
	if (termination.outcome == VITRO_NOT_FOUND)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_PATH, "%s", termination.message),
				 err, "bring it in with --copy or -v");
	if (termination.outcome == VITRO_NOT_EXECUTABLE)
		return error_set(err, VITRO_E_BAD_INPUT, "%s", termination.message);
	return 0;
}
