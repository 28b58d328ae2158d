#include "sandbox/store/lock.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

#include "base/clock.h"

/* Usually the real cause is that the sandbox is gone, whatever errno says. */
static int cannot_lock(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	const int cause = errno;

	TRY(sandbox_check_identity(sandbox, err));
	errno = cause;
	return error_from_errno(err, "cannot lock the sandbox %s", sandbox->name);
}

int transition_lock(int dir, bool wait, int *lock)
{
	close_fd(lock);
	/*
	 * Open the directory again, because a keeper inherits the handle's descriptor and would
	 * keep the lock.
	 */
	TRY(*lock = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	return (int)TEMP_FAILURE_RETRY(flock(*lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB));
}

int transition_begin(const struct vitro_sandbox *sandbox, bool wait, int *lock,
		     struct vitro_error *err)
{
	if (transition_lock(sandbox->dir, wait, lock) < 0)
		return errno == EWOULDBLOCK ? 1 : cannot_lock(sandbox, err);
	return sandbox_check_identity(sandbox, err);
}

void transition_end(int *lock)
{
	/* Closing is not enough: another thread's child may hold a copy of the descriptor. */
	if (*lock >= 0)
		flock(*lock, LOCK_UN);
	close_fd(lock);
}

static int open_lease(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	int lease = lease_open(sandbox->dir);

	/* Every stored sandbox has a lease file, unless a backup or a manual copy left it out. */
	if (lease < 0 && errno == ENOENT) {
		TRY(sandbox_check_identity(sandbox, err));
		lease = lease_create(sandbox->dir);
	}
	return lease < 0 ? cannot_lock(sandbox, err) : lease;
}

int sandbox_take_lease(const struct vitro_sandbox *sandbox, bool wait, struct scratch *state,
		       struct vitro_error *err)
{
	memcpy(state->id, sandbox->id, sizeof(state->id));
	state->dir = fcntl(sandbox->dir, F_DUPFD_CLOEXEC, 3);
	if (state->dir < 0)
		return cannot_lock(sandbox, err);
	TRY(state->lease = open_lease(sandbox, err));
	/* The sandbox may be exiting, or someone may be copying from it. Both are temporary. */
	while (lease_take(state->lease, LEASE_FILES) < 0) {
		if (errno != EAGAIN)
			return cannot_lock(sandbox, err);
		TRY(sandbox_check_identity(sandbox, err));
		if (!wait || control_is_open(sandbox->control_fd))
			return 1;
		clock_sleep(2 * MILLISECOND);
	}
	return sandbox_check_identity(sandbox, err);
}

int sandbox_stop_and_take_lease(const struct vitro_sandbox *sandbox, enum stop_purpose purpose,
				uint64_t grace_ms, struct scratch *state, struct vitro_error *err)
{
	int is_running;

	TRY(sandbox_stop(sandbox, purpose, grace_ms, err));
	TRY(is_running = sandbox_take_lease(sandbox, true, state, err));
	if (is_running)
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox %s does not stop",
				 sandbox->name);
	return 0;
}
