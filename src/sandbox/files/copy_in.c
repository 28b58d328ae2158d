/* Copies files, streams and tar archives from the host into a sandbox. */
#include <fcntl.h>

#include "base/call_scope.h"
#include "base/sigpipe.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/tar/tar_reader.h"
#include "fs/transfer/sender.h"
#include "host/home.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/files/host_stream.h"

/* VITRO_HOME holds other sandboxes' secrets, and the very files that are being written. */
static enum sender_choice exclude_vitro_home(void *home, const struct walk_entry *entry)
{
	/* For example the /proc of a chroot, which shows the host. */
	if (S_ISDIR(entry->st.st_mode) && is_kernel_interface(entry->dir, entry->name))
		return SEND_EMPTY;
	return is_same_file(&entry->st, home) ? SEND_NOTHING : SEND_ALL;
}

/* Leaves `st` unchanged if VITRO_HOME does not exist yet. */
static int stat_vitro_home(struct stat *st, struct vitro_error *err)
{
	AUTO_FREE char *path = NULL;

	TRY(home_path(&path, err));
	if (stat(path, st) < 0 && errno != ENOENT)
		return error_from_errno(err, "cannot find %s, to leave it out of the copy", path);
	return 0;
}

/* Copies the entry `last` of `dir`. `source` is the path that the user gave for it. */
static int copy_in(int control_fd, const char *source, int dir, const char *last, const char *path,
		   bool is_seed, struct vitro_error *err)
{
	struct stat home = { 0 };
	const struct sender_options options = { .label = source,
						.choose = exclude_vitro_home,
						.context = &home };
	struct put_request put = { .path = (char *)path,
				   .make_parents = is_seed,
				   .undoes_failure = call_scope_current().cancel != NULL };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	AUTO_FREE char *name = NULL;
	struct stat st;
	HOLD_SIGPIPE;

	TRY(stat_vitro_home(&home, err));
	if (fstatat(dir, last, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return error_from_path(err, "cannot copy %s", source);
	if (is_same_file(&st, &home))
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "cannot copy %s: vitro keeps its sandboxes there",
					   source),
				 err, "copy what you need from it, or set VITRO_HOME elsewhere");
	if (!is_seed || !S_ISDIR(st.st_mode))
		TRY(source_name(source, &name, err));
	put.name = name;
	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(&transfer, sender_run(dir, last, &options, transfer.writer, err),
				   err);
}

int files_seed(int control_fd, const char *source, const char *resolved, const char *destination,
	       struct vitro_error *err)
{
	AUTO_FREE char *parent = path_clean(resolved, "..");
	AUTO_CLOSE int dir =
		parent ? open_resolved(AT_FDCWD, parent, O_PATH, RESOLVE_NO_SYMLINKS) : -1;
	const char *last = resolved[1] ? path_last_name(resolved) : ".";
	char target;

	if (dir < 0 ? errno == ELOOP : readlinkat(dir, last, &target, 1) > 0)
		return error_set(err, VITRO_E_REFUSED,
				 "cannot copy %s: its path now goes through a symbolic link",
				 source);
	if (dir < 0)
		return error_from_path(err, "cannot copy %s", source);
	return copy_in(control_fd, source, dir, last, destination ? destination : ".", true, err);
}

static int copy_stream_in(int control_fd, const char *source, int fd, const char *path,
			  bool is_stored, struct vitro_error *err)
{
	const struct put_request put = { .path = (char *)path,
					 .name = (char *)path_last_name(source),
					 .make_parents = is_stored };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(
		&transfer, host_stream_send(fd, is_stored, source, transfer.writer, err), err);
}

int files_seed_stored(int control_fd, const char *source, int file, const char *destination,
		      struct vitro_error *err)
{
	return copy_stream_in(control_fd, source, file, destination ? destination : ".", true, err);
}

int files_copy_in(int control_fd, const char *source, const char *path, struct vitro_error *err)
{
	AUTO_CLOSE int stream = -1;
	struct stat st;

	TRY(host_stream_open_source(source, false, &stream, err));
	if (stream < 0)
		return copy_in(control_fd, source, AT_FDCWD, source, path, false, err);
	if (fstat(stream, &st) == 0 && S_ISDIR(st.st_mode))
		return copy_in(control_fd, source, stream, ".", path, false, err);
	return copy_stream_in(control_fd, source, stream, path, false, err);
}

int files_unpack(int control_fd, int fd, const char *path, struct vitro_error *err)
{
	const struct put_request put = { .path = (char *)path, .into_directory = true };
	const struct tar_read_options options = { .label = "the input" };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(&transfer, tar_read(fd, &options, transfer.writer, err), err);
}

int files_remove(int control_fd, const char *path, struct vitro_error *err)
{
	const struct put_request put = { .path = (char *)path, .removes = true };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;

	TRY(file_request_open(&transfer, control_fd, FRAME_PUT, put_request_codec, &put, err));
	return file_request_finish(&transfer, 0, err);
}
