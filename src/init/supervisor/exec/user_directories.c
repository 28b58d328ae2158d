#include "init/supervisor/exec/user_directories.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "fs/path.h"
#include "init/supervisor/state.h"

static bool can_write(const struct supervisor *sup, const struct account *account,
		      const struct stat *st)
{
	bool overrides = account->uid == 0 && !sup->settings->read_only;

	return overrides || st->st_uid == account->uid || (st->st_mode & S_IWOTH);
}

/* `may_take` is whether a directory that the image already has may be given to the user. */
static int provide_directory(const struct supervisor *sup, const struct account *account, int root,
			     const char *path, bool may_take)
{
	AUTO_CLOSE int dir = open_in_root(root, path, O_PATH | O_DIRECTORY);
	const bool existed = dir >= 0;
	struct stat st;

	if (!existed)
		dir = make_dirs_in_root(root, path, 0755);
	if (dir < 0 || fstat(dir, &st) < 0)
		return -1;
	if (can_write(sup, account, &st) || path_is_within_any(path, &sup->options.files.foreign) ||
	    (existed && !may_take))
		return 0;
	/* An existing directory may be on a read-only mount, and is still usable. */
	return fchownat(dir, "", account->uid, account->gid, AT_EMPTY_PATH) < 0 && !existed ? -1
											    : 0;
}

/* The user must be able to reach a project even in a directory such as /root. */
static void provide_project(const struct supervisor *sup, int root)
{
	AUTO_FREE char *above = strdup(sup->settings->project);

	provide_directory(sup, &sup->account, root, sup->settings->project, true);
	for (char *slash; above && (slash = strrchr(above, '/')) > above;) {
		struct stat st;

		*slash = '\0';
		if (sup->account.uid != 0 && stat(above, &st) == 0 &&
		    st.st_uid != sup->account.uid && !(st.st_mode & S_IXOTH))
			chmod(above, (st.st_mode & 07777) | S_IXOTH);
	}
}

/* The kernel refuses an owner that the sandbox has no id for, even for a pipe. */
static bool can_own_files(const struct account *account)
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;

	return make_pipe(&reader, &writer) == 0 && fchown(reader, account->uid, account->gid) == 0;
}

void user_add_missing(const struct supervisor *sup, int root, const struct account *account)
{
	if (!sup->options.is_confining || !(account->lacks_user || account->lacks_group) ||
	    !can_own_files(account))
		return;
	account_add(root, account);
	if (account->lacks_user && !path_is_within_any(account->home, &sup->options.files.foreign))
		provide_directory(sup, account, root, account->home, false);
}

int user_directories_create(struct supervisor *sup, struct vitro_error *err)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	const struct limit *disk = limit_of(sup, VITRO_DISK);
	struct file_view *files = &sup->options.files;

	if (root < 0)
		return error_from_errno(err, "cannot open the sandbox's root");
	/*
	 * Nothing that a workload did may lock the owner out of its files, so only commands get
	 * these errors.
	 */
	sup->has_account = account_load(sup->settings->user, &root, 1, &sup->account, err) == 0;
	if (!sup->has_account && !sup->settings->has_run)
		return err->code;
	if (!sup->has_account)
		sup->account = (struct account){ .uid = geteuid(), .gid = getegid(), .home = "/" };
	/*
	 * In an attached container, a supervisor that is not root keeps the IDs that the engine
	 * gave it.
	 */
	if (!sup->options.is_confining && geteuid() != 0) {
		sup->account.uid = geteuid();
		sup->account.gid = getegid();
	}
	files->workdir = sup->settings->workdir;
	files->uid = sup->account.uid;
	files->gid = sup->account.gid;
	files->disk_limit = disk->enforcer == BY_NONE ? UINT64_MAX : disk->value;
	/* A start that is only for the files must show them as they were left. */
	if (!sup->options.is_confining || sup->settings->files_only)
		return 0;
	user_add_missing(sup, root, &sup->account);
	/* Accounts that are not meant to have a home name places such as /dev/null or /bin. */
	provide_directory(sup, &sup->account, root, sup->account.home,
			  path_is_within(sup->account.home, "/home"));
	if (sup->settings->project && !sup->settings->has_run)
		provide_project(sup, root);
	if (provide_directory(sup, &sup->account, root, files->workdir,
			      strcmp(files->workdir, "/") != 0) < 0 &&
	    !sup->settings->has_run)
		return with_hint(
			error_classify(error_from_path(err, "cannot make the working directory %s",
						       files->workdir),
				       CLIENT_ERROR_NO_WORKDIR, err),
			err, "name another with -w");
	return 0;
}

int seal(struct supervisor *sup, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist writable = { 0 };

	if (sup->sealed || !sup->settings->read_only || !sup->options.seal)
		return 0;
	if (strlist_add(&writable, "/tmp") < 0 || strlist_add(&writable, sup->account.home) < 0 ||
	    strlist_add(&writable, sup->settings->workdir) < 0 ||
	    (sup->settings->project && strlist_add(&writable, sup->settings->project) < 0))
		return error_no_memory(err);
	TRY(sup->options.seal(&sup->options.files, &writable, err));
	sup->sealed = true;
	return 0;
}
