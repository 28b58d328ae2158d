#include "sandbox/snapshot/applied_links.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "fs/path.h"
#include "fs/remove.h"
#include "project/applied.h"

struct links_path {
	char text[NAME_MAX + 32];
};

/* No label starts with a dot. */
static struct links_path links_path(const char *label)
{
	struct links_path path;

	snprintf(path.text, sizeof(path.text), "snapshot-applied/%s", label ? label : ".head");
	return path;
}

int applied_links_remove(int sandbox_dir, const char *label, struct vitro_error *err)
{
	if (remove_tree(sandbox_dir, links_path(label).text) < 0)
		return error_from_errno(err, "cannot remove a record of what was applied");
	return 0;
}

int applied_links_save(int sandbox_dir, const char *label, struct vitro_error *err)
{
	AUTO_CLOSE int links = -1;

	TRY(applied_links_remove(sandbox_dir, label, err));
	if (applied_count(sandbox_dir) == 0)
		return 0;
	if ((links = make_dirs_in_root(sandbox_dir, links_path(label).text, 0700)) < 0)
		return error_from_errno(err, "cannot copy the record of what was applied");
	return applied_copy(sandbox_dir, links, err);
}

int applied_links_restore(int sandbox_dir, const char *label, int to_dir, struct vitro_error *err)
{
	AUTO_CLOSE int links =
		openat(sandbox_dir, links_path(label).text, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (links < 0 && errno != ENOENT)
		return error_from_errno(err, "cannot read the record of what was applied");
	TRY(applied_clear(to_dir, err));
	return links < 0 ? 0 : applied_copy(links, to_dir, err);
}
