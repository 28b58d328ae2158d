/* Pauses and resumes a running sandbox, and changes when it expires. */
#include "sandbox/store/pause.h"

#include <fcntl.h>

#include "base/clock.h"
#include "sandbox/files/freeze_request.h"

/* It says only that the sandbox may be paused, which spares `ls` a request to all the others. */
#define PAUSED_FILE "paused"
#define STATE_TIMEOUT_MS 2000
#define CHANGE_TIMEOUT_MS 120000

static int ask(const struct vitro_sandbox *sandbox, const struct state_change *change,
	       struct run_state *state, uint64_t timeout_ms, struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;

	TRY(request_open(&request, sandbox->control_fd, FRAME_STATE, state_change_codec, change,
			 NULL, 0, err));
	return request_answer(&request, run_state_codec, state, clock_after_ms(timeout_ms), err);
}

static int change_state(const struct vitro_sandbox *sandbox, struct state_change change,
			struct vitro_error *err)
{
	return ask(sandbox, &change, &(struct run_state){ 0 }, CHANGE_TIMEOUT_MS, err);
}

struct run_state sandbox_run_state(const struct vitro_sandbox *sandbox)
{
	struct run_state state = { 0 };

	if (sandbox->damage || sandbox->record.protocol != PROTOCOL_VERSION ||
	    ask(sandbox, &(struct state_change){ 0 }, &state, STATE_TIMEOUT_MS, NULL) < 0)
		return (struct run_state){ 0 };
	return state;
}

bool sandbox_is_paused(const struct vitro_sandbox *sandbox)
{
	return faccessat(sandbox->dir, PAUSED_FILE, F_OK, 0) == 0 &&
	       sandbox_run_state(sandbox).is_paused;
}

/* The freeze waits until every process has stopped, and the pause then keeps them so. */
static int pause_run(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	struct freeze_request freeze = { .request = REQUEST_INIT };
	AUTO_CLOSE int mark =
		openat(sandbox->dir, PAUSED_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (mark < 0)
		return error_from_errno(err, "cannot record the pause");
	TRY(freeze_request_open(&freeze, sandbox->control_fd, err));
	return freeze_request_finish(
		&freeze, change_state(sandbox, (struct state_change){ .what = STATE_PAUSE }, err),
		err);
}

int vitro_sandbox_pause(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	TRY(sandbox_check_takes_requests(sandbox, err));
	return sandbox_explain_error(sandbox, pause_run(sandbox, err), err);
}

int vitro_sandbox_resume(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	TRY(sandbox_check_takes_requests(sandbox, err));
	return sandbox_explain_error(
		sandbox, change_state(sandbox, (struct state_change){ .what = STATE_RESUME }, err),
		err);
}

static int check_pod_ttl(const struct vitro_sandbox *sandbox, uint64_t ms, struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	if (startup.config.settings.ttl_ms)
		return error_set(err, VITRO_E_REFUSED,
				 "the TTL that a pod was started with cannot be changed");
	if (ms > 0 && startup.config.project.source)
		return error_set(
			err, VITRO_E_REFUSED,
			"a TTL would delete the work on the project: a sandbox's files go with its pod");
	return 0;
}

int vitro_sandbox_set_ttl(const struct vitro_sandbox *sandbox, uint64_t ms, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	TRY(sandbox_check_takes_requests(sandbox, err));
	if (!sandbox->record.engine->keeps_files)
		TRY(check_pod_ttl(sandbox, ms, err));
	return sandbox_explain_error(
		sandbox, change_state(sandbox, (struct state_change){ STATE_SET_TTL, ms }, err),
		err);
}
