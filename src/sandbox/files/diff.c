/* Reports how a sandbox's files have changed since it became ready. */
#include <string.h>

#include "fs/path.h"
#include "sandbox/files/change_set.h"
#include "sandbox/files/files.h"

int files_mark_baseline(int control_fd, int state_dir, struct vitro_error *err)
{
	AUTO_CHANGE_SET struct change_set set = { .lists_any_depth = true };

	TRY(change_set_mark(&set, control_fd, err));
	return change_list_store(state_dir, &set.before, err);
}

static bool is_made_by_engine(const char *path)
{
	static const char *const roots[] = { "/dev", "/etc/hostname", "/etc/hosts",
					     "/etc/resolv.conf", "/run/.containerenv" };

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
		if (path_is_within(path, roots[i]))
			return true;
	return false;
}

/* A supervisor that compares /dev always lists it, as the top of a writable mount. */
static bool covers_dev(const struct change_list *list)
{
	return change_list_find(list, "/dev", strlen("/dev")) != NULL;
}

int files_complete_baseline(int control_fd, int state_dir, struct vitro_error *err)
{
	AUTO(change_list_release) struct change_list baseline = { 0 };
	AUTO(change_list_release) struct change_list now = { 0 };
	struct diff_request request = { .lists_any_depth = true };

	TRY(change_list_load(state_dir, &baseline, err));
	if (covers_dev(&baseline))
		return 0;
	/* Fingerprints take long, so first find out whether there is anything to add. */
	TRY(change_list_fetch(control_fd, &request, &now, err));
	if (!covers_dev(&now))
		return 0;
	change_list_release(&now);
	request.key = baseline.key;
	request.fingerprint_all = true;
	TRY(change_list_fetch(control_fd, &request, &now, err));
	if (change_list_merge(&baseline, &now, is_made_by_engine) < 0)
		return error_no_memory(err);
	return change_list_store(state_dir, &baseline, err);
}

int files_diff(int control_fd, int state_dir, const struct strlist *secrets, json_t **changes,
	       struct vitro_error *err)
{
	AUTO_CHANGE_SET struct change_set set = { .lists_any_depth = true };

	TRY(change_list_load(state_dir, &set.before, err));
	TRY(change_set_compare(&set, control_fd, err));
	*changes = change_set_json(&set, set.count, secrets);
	return *changes ? 0 : error_no_memory(err);
}
