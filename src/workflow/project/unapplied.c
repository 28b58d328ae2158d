/* Tells whether removing a sandbox would lose work on its project. */
#include "sandbox/accessors/sandbox.h"
#include "sandbox/store/status.h"
#include "workflow/project/changes.h"
#include "json/text.h"

/* One sandbox that does not answer must not hold up the list for long. */
#define LIST_TIMEOUT_MS 10000

struct inquiry {
	struct vitro_changes *changes;
	uint64_t timeout_ms;
	bool has_unapplied;
};

static void inquiry_release(struct inquiry *inquiry)
{
	vitro_changes_free(inquiry->changes);
}

static int check_files(void *context, int control_fd, bool is_running, struct vitro_error *err)
{
	struct inquiry *inquiry = context;
	const struct collect_options options = { .names_only = true,
						 .timeout_ms = inquiry->timeout_ms };

	TRY(changes_fetch(inquiry->changes, control_fd, &options, err));
	inquiry->has_unapplied =
		inquiry->changes->count > 0 || inquiry->changes->has_unfetched_commits;
	if (!is_running)
		unapplied_remember(inquiry->changes->sandbox_dir, inquiry->has_unapplied);
	return 0;
}

static bool may_have_work(int sandbox_dir, int control_fd)
{
	AUTO(inquiry_release) struct inquiry inquiry = { 0 };

	return changes_new(sandbox_dir, &inquiry.changes, NULL) < 0 ||
	       (inquiry.changes && check_files(&inquiry, control_fd, true, NULL) < 0) ||
	       inquiry.has_unapplied;
}

int vitro_sandbox_snapshot(const struct vitro_sandbox *sandbox, const char *label, char **json,
			   struct vitro_error *err)
{
	ENTER_SCOPE(sandbox_scope(sandbox));

	return sandbox_snapshot(sandbox, label, may_have_work, json, err);
}

static bool has_files(const struct vitro_sandbox *sandbox)
{
	const struct engine *engine = sandbox_engine(sandbox);

	return !engine || engine->keeps_files || sandbox_is_connected(sandbox);
}

int vitro_sandbox_has_unapplied(const struct vitro_sandbox *sandbox, bool *has_unapplied,
				struct vitro_error *err)
{
	ENTER_SCOPE(sandbox_scope(sandbox));
	AUTO(inquiry_release) struct inquiry inquiry = { 0 };

	TRY(changes_new(sandbox_state_dir(sandbox), &inquiry.changes, err));
	inquiry.has_unapplied = inquiry.changes && sandbox_has_unapplied_snapshot(sandbox);
	if (!inquiry.has_unapplied && inquiry.changes && has_files(sandbox))
		TRY(sandbox_with_files(sandbox, true, check_files, &inquiry, err));
	*has_unapplied = inquiry.has_unapplied;
	return 0;
}

static json_t *add_unapplied(const struct vitro_sandbox *sandbox, json_t *row)
{
	AUTO(inquiry_release) struct inquiry inquiry = { .timeout_ms = LIST_TIMEOUT_MS };
	const int dir = sandbox_state_dir(sandbox);
	int answer = -1;

	if (changes_new(dir, &inquiry.changes, NULL) == 0 && !inquiry.changes)
		return row;
	if (sandbox_has_unapplied_snapshot(sandbox))
		answer = 1;
	else if (!sandbox_is_connected(sandbox))
		answer = has_files(sandbox) ? unapplied_recall(dir) : 0;
	if (answer < 0 && inquiry.changes &&
	    sandbox_with_files(sandbox, false, check_files, &inquiry, NULL) == 0)
		answer = inquiry.has_unapplied;
	return json_with(row, "unapplied", answer < 0 ? json_null() : json_boolean(answer));
}

int vitro_sandbox_list(const char *engine, char **json, struct vitro_error *err)
{
	return sandbox_list(engine, add_unapplied, json, err);
}
