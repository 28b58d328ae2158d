/* Reports how a sandbox's files have changed since it became ready. */
#include "sandbox/files/change_set.h"
#include "sandbox/files/files.h"

int files_mark_baseline(int control_fd, int state_dir, struct vitro_error *err)
{
	AUTO_CHANGE_SET struct change_set set = { .lists_any_depth = true };

	TRY(change_set_mark(&set, control_fd, err));
	return change_list_store(state_dir, &set.before, err);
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
