#include "init/supervisor/furnish.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "init/supervisor/state.h"

static bool is_foreign(const struct supervisor *sup, const char *path)
{
	const struct strlist *foreign = &sup->premises.files.foreign;

	for (size_t i = 0; i < foreign->count; i++)
		if (path_is_within(path, foreign->items[i]))
			return true;
	return false;
}

/* A folder that the image has keeps its owner, as it would under Docker. */
static int provide_folder(const struct supervisor *sup, int root, const char *path)
{
	AUTO_CLOSE int dir = open_in_root(root, path, O_PATH | O_DIRECTORY);
	struct stat st;

	if (dir >= 0 && strcmp(path, DEFAULT_WORKDIR) != 0)
		return 0;
	if (dir < 0)
		dir = make_dirs_in_root(root, path, 0755);
	if (dir < 0 || fstat(dir, &st) < 0)
		return -1;
	if (st.st_uid == sup->account.uid || is_foreign(sup, path))
		return 0;
	return fchownat(dir, "", sup->account.uid, sup->account.gid, AT_EMPTY_PATH);
}

int furnish(struct supervisor *sup, struct vitro_error *err)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct file_view *files = &sup->premises.files;

	if (root < 0)
		return error_from_errno(err, "cannot open the sandbox's root");
	TRY(account_load(sup->settings->user, &root, 1, &sup->account, err));
	files->workdir = sup->settings->workdir;
	files->uid = sup->account.uid;
	files->gid = sup->account.gid;
	files->disk_limit = limit_of(sup, VITRO_DISK)->value;
	/* Accounts that are not meant to have a home name places such as /dev/null. */
	provide_folder(sup, root, sup->account.home);
	if (provide_folder(sup, root, files->workdir) < 0)
		return with_hint(
			error_from_path(err, "cannot make the work folder %s", files->workdir), err,
			"name another with -w");
	return 0;
}

int seal(struct supervisor *sup, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist writable = { 0 };

	if (sup->sealed || !sup->settings->read_only || !sup->premises.seal)
		return 0;
	if (strlist_add(&writable, "/tmp") < 0 || strlist_add(&writable, sup->account.home) < 0 ||
	    strlist_add(&writable, sup->settings->workdir) < 0)
		return error_no_memory(err);
	TRY(sup->premises.seal(&sup->premises.files, &writable, err));
	sup->sealed = true;
	return 0;
}
