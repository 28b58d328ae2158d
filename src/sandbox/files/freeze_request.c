#include "sandbox/files/freeze_request.h"

#include "base/clock.h"
#include "proto/files.h"

/*
 * After a failed read, the answer only tells whether the freeze was the cause, so the wait is
 * short.
 */
#define FAILURE_ANSWER_TIMEOUT_MS 5000

int freeze_request_open(struct freeze_request *freeze, int control_fd, struct vitro_error *err)
{
	int status;

	TRY(request_open(&freeze->request, control_fd, FRAME_FREEZE, NULL, NULL, NULL, 0, err));
	status = request_answer(&freeze->request, NULL, NULL,
				clock_after_ms(UINT64_C(2) * FREEZE_STOP_TIMEOUT_MS), err);
	if (status < 0)
		freeze_request_close(freeze);
	freeze->next_renewal = clock_now() + SECOND;
	return status;
}

void freeze_request_renew(struct freeze_request *freeze)
{
	if (freeze->request.request_fd < 0 || clock_now() < freeze->next_renewal)
		return;
	frame_send_number(freeze->request.request_fd, FRAME_STILL_READING, 0);
	freeze->next_renewal = clock_now() + SECOND;
}

int freeze_request_finish(struct freeze_request *freeze, int status, struct vitro_error *err)
{
	struct vitro_error remote_error;
	int answer;

	if (freeze->request.request_fd < 0)
		return status;
	frame_send_number(freeze->request.request_fd, FRAME_THAW, 0);
	answer = request_answer(
		&freeze->request, NULL, NULL,
		clock_after_ms(status < 0 ? FAILURE_ANSWER_TIMEOUT_MS : FREEZE_STOP_TIMEOUT_MS),
		&remote_error);
	freeze_request_close(freeze);
	if (answer == 0 || (status < 0 && answer != VITRO_E_NOT_RUNNING))
		return status;
	return error_copy(err, &remote_error);
}

void freeze_request_close(struct freeze_request *freeze)
{
	request_close(&freeze->request);
}
