/* Stops and removes persistent sandboxes. */
#include <fcntl.h>
#include <poll.h>

#include "base/clock.h"
#include "base/io.h"
#include "engine/snapshot_store.h"
#include "sandbox/store/lock.h"
#include "sandbox/store/lookup.h"

/* Time after the grace period to kill, to unmount (which syncs), and to walk writable mounts. */
#define STOP_TIMEOUT_MS 120000
/*
 * Time after the grace period for the supervisor to answer. Something outside may have stopped it.
 */
#define SUPERVISOR_TIMEOUT_MS 5000

static void write_kill_fifo(const struct vitro_sandbox *sandbox)
{
	/* O_RDWR gives the FIFO a reader, so the write cannot raise SIGPIPE. */
	AUTO_CLOSE int kill_fifo =
		openat(sandbox->dir, KILL_FIFO_FILE, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (kill_fifo >= 0)
		write_all(kill_fifo, "", 1);
}

int sandbox_stop(const struct vitro_sandbox *sandbox, enum stop_purpose purpose, uint64_t grace_ms,
		 struct vitro_error *err)
{
	const uint32_t grace = grace_ms < UINT32_MAX ? (uint32_t)grace_ms : UINT32_MAX;
	const struct stop_request stop = { grace, purpose };
	const uint64_t deadline = clock_after_ms((uint64_t)grace + STOP_TIMEOUT_MS);
	AUTO_REQUEST struct request request = REQUEST_INIT;
	int status;

	TRY(sandbox_check_identity(sandbox, err));
	status = request_open(&request, sandbox->control_fd, FRAME_STOP, stop_request_codec, &stop,
			      NULL, 0, err);
	if (status < 0 && status != VITRO_E_NOT_RUNNING)
		return status;
	if (status == 0 &&
	    wait_for_fd(request.request_fd, POLLIN,
			clock_after_ms((uint64_t)grace + SUPERVISOR_TIMEOUT_MS)) < 0 &&
	    sandbox_check_identity(sandbox, NULL) == 0)
		write_kill_fifo(sandbox);
	/* The keeper exits after the supervisor. If another run has begun, this one is over. */
	while (sandbox_is_running(sandbox) && sandbox_check_identity(sandbox, NULL) == 0) {
		if (clock_now() >= deadline)
			return error_set(err, VITRO_E_TRANSPORT, "the sandbox %s does not stop",
					 sandbox->name);
		clock_sleep(MILLISECOND);
	}
	return 0;
}

/* If that cannot be told, the answer is the one that loses nothing. */
static bool may_have_unapplied(const struct vitro_sandbox *sandbox)
{
	bool has_unapplied;

	return vitro_sandbox_has_unapplied(sandbox, &has_unapplied, NULL) < 0 || has_unapplied;
}

int vitro_sandbox_stop(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
		       struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	if (sandbox->record.engine && !sandbox->record.engine->keeps_files && !sandbox->tie &&
	    may_have_unapplied(sandbox))
		return with_hint(sandbox_check_keeps_files(
					 sandbox, "stopping a sandbox with unapplied work", err),
				 err, "run `vitro apply %s` first, or `vitro rm --force %s`",
				 sandbox->name, sandbox->name);
	return sandbox_stop(sandbox, STOP_ONLY, grace_ms, err);
}

/*
 * The caller holds the transition lock and the state directory's lease. A later sweep deletes the
 * files.
 */
static int discard(const struct vitro_sandbox *sandbox, const struct scratch *state,
		   struct vitro_error *err)
{
	TRY(sandbox_store_discard(sandbox->id, err));
	sandbox_store_drop_name(sandbox->name, sandbox->id);
	snapshot_store_forget(state->dir);
	/* This comes last, or a sandbox whose engine is gone could never be removed. */
	return engines_discard(state, err);
}

static int stop_and_discard(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	AUTO_TRANSITION int lock = -1;
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	int is_busy;

	TRY(is_busy = transition_begin(sandbox, false, &lock, err));
	if (is_busy) {
		/*
		 * The lock's holder may be a restart that is waiting out a grace period, or waiting
		 * for a port.
		 */
		TRY(sandbox_stop(sandbox, STOP_TO_REMOVE, 0, err));
		TRY(transition_begin(sandbox, true, &lock, err));
	}
	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_REMOVE, 0, &state, err));
	return discard(sandbox, &state, err);
}

int vitro_sandbox_remove(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	TRY(sandbox_check_untied(sandbox, err));
	TRY(sandbox_check_identity(sandbox, err));
	TRY(stop_and_discard(sandbox, err));
	TRY(scratch_sweep_deferring(err));
	return 0;
}

/* Returns 1, and does nothing, if the sandbox is running, is in use or has unapplied work. */
static int discard_if_idle(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	AUTO_TRANSITION int lock = -1;
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	int status = sandbox_is_running(sandbox) ? 1 : transition_begin(sandbox, false, &lock, err);

	if (status == 0)
		status = may_have_unapplied(sandbox)
				 ? 1
				 : sandbox_take_lease(sandbox, false, &state, err);
	return status == 0 ? discard(sandbox, &state, err) : status;
}

/* A sandbox with a damaged record is kept: only its owner can tell whether its files matter. */
static int prune_one(const char *id, const struct engine *engine, json_t *removed,
		     struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	int status = vitro_sandbox_open(id, &sandbox, err);

	if (status == 0 && (sandbox->damage || (engine && sandbox->record.engine != engine)))
		return 0;
	if (status == 0)
		status = discard_if_idle(sandbox, err);
	if (status > 0 || status == VITRO_E_NO_SUCH_SANDBOX || status == VITRO_E_STALE_IDENTITY)
		return 0;
	TRY(status);
	if (json_array_append_new(removed, json_pack("{ss ss}", "id", id, "name", sandbox->name)) <
	    0)
		return error_no_memory(err);
	return 0;
}

int sandboxes_list_prunable(const struct engine *engine, struct strlist *ids,
			    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist all = { 0 };

	TRY(sandbox_store_list(&all, err));
	for (size_t i = 0; i < all.count; i++) {
		AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;

		if (vitro_sandbox_open(all.items[i], &sandbox, NULL) < 0 || sandbox->damage ||
		    (engine && sandbox->record.engine != engine) || sandbox_is_running(sandbox) ||
		    may_have_unapplied(sandbox))
			continue;
		if (strlist_add(ids, all.items[i]) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/* Returns how many leftovers the engines removed. */
static int prune_engines(const struct engine *chosen, struct vitro_error *err)
{
	const struct engine *engine;
	int total = 0;

	for (size_t i = 0; (engine = engine_at(i)); i++) {
		int count = 0;

		if (engine->prune && (!chosen || engine == chosen))
			TRY(count = engine->prune(engine, chosen != NULL, err));
		total += count;
	}
	return total;
}

int vitro_sandbox_prune(const char *engine_name, char **json, struct vitro_error *err)
{
	AUTO_JSON json_t *removed = json_array();
	AUTO_STRLIST struct strlist ids = { 0 };
	const struct engine *engine;
	int leftovers, abandoned;

	TRY(engine_find(engine_name ? engine_name : "auto", &engine, err));
	TRY(leftovers = scratch_sweep_deferring(err));
	TRY(sandbox_store_list(&ids, err));
	for (size_t i = 0; i < ids.count; i++)
		TRY(prune_one(ids.items[i], engine, removed, err));
	TRY(scratch_sweep_deferring(err));
	sandbox_store_drop_dead_names();
	TRY(abandoned = prune_engines(engine, err));
	return json_report(
		json_pack("{sO si}", "sandboxes", removed, "leftovers", leftovers + abandoned),
		json, err);
}
