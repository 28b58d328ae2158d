/* Copies files out of a sandbox, to the host's file system or as a tar archive. */
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/call_scope.h"
#include "base/sigpipe.h"
#include "fs/path.h"
#include "fs/tar/tar_writer.h"
#include "fs/transfer/extractor.h"
#include "host/spool.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/files/host_stream.h"

#define DIRECTORY_PATH (O_PATH | O_DIRECTORY | O_CLOEXEC)

/*
 * The destination of a copy: `name` in `dir`, or `dir` itself if `name` is NULL. Only the host
 * decides it.
 */
struct destination {
	int dir;
	char *name;
	char *label;
	bool wants_directory;
};

static void destination_release(struct destination *target)
{
	close_fd(&target->dir);
	free(target->name);
	free(target->label);
}

static bool ends_in_slash(const char *path)
{
	return *path && !*path_last_name(path);
}

/* A magic link such as /dev/fd/N may resolve to a regular file, but it must not be replaced. */
static bool is_stream(const char *path, const struct stat *st)
{
	AUTO_CLOSE int fd = -1;

	if (!S_ISREG(st->st_mode))
		return !S_ISDIR(st->st_mode);
	fd = open_resolved(AT_FDCWD, path, O_PATH, RESOLVE_NO_MAGICLINKS);
	return fd < 0 && errno == ELOOP;
}

static int check_destination(const char *destination, struct vitro_error *err)
{
	struct stat st;

	if (stat(destination, &st) < 0)
		return 0;
	if (is_stream(destination, &st))
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "cannot copy to %s: it is not a file or a directory",
					   destination),
				 err, "redirect /dev/stdout to it, or - for a tar stream");
	/* An earlier copy from a sandbox may have planted the symbolic link. */
	if (S_ISDIR(st.st_mode) && lstat(destination, &st) == 0 && S_ISLNK(st.st_mode))
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "cannot copy to %s: it is a symbolic link to a directory",
				  destination),
			err, "if you trust where it leads, write %s/", destination);
	return 0;
}

static int target_inside_directory(struct destination *target, const char *path,
				   const char *destination, struct vitro_error *err)
{
	TRY(source_name(path, &target->name, err));
	target->label = format_text("%s%s%s", destination,
				    target->name && !ends_in_slash(destination) ? "/" : "",
				    target->name ? target->name : "");
	return target->label ? 0 : error_no_memory(err);
}

static int resolve_destination(struct destination *target, const char *path,
			       const char *destination, struct vitro_error *err)
{
	AUTO_FREE char *parent = NULL;

	TRY(check_destination(destination, err));
	target->dir = open(destination, DIRECTORY_PATH);
	if (target->dir >= 0)
		return target_inside_directory(target, path, destination, err);
	TRY(source_name(destination, &target->name, err));
	if (!target->name || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP))
		return error_from_path(err, "cannot copy to %s", destination);
	target->wants_directory = ends_in_slash(destination);
	target->label = strdup(destination);
	parent = strdup(destination);
	if (!target->label || !parent)
		return error_no_memory(err);
	target->dir = open(dirname(parent), DIRECTORY_PATH);
	if (target->dir < 0)
		return error_from_path(err, "cannot open the directory for %s", destination);
	return 0;
}

/*
 * A sandbox can send unlimited data, and must not be able to fill the disk. Returns 0 for no limit.
 */
static uint64_t max_copy_bytes(int dir)
{
	struct statvfs fs;

	if (fstatvfs(dir, &fs) < 0 || fs.f_blocks == 0)
		return 0;
	return (uint64_t)(fs.f_bavail - fs.f_bavail / 10) * fs.f_frsize + 1;
}

static int fetch_to(int control_fd, const char *path, const struct destination *target,
		    bool freezes, struct vitro_error *err)
{
	const struct extractor_options options = {
		.policy = EXTRACT_ON_HOST,
		.dir = target->dir,
		.name = target->name,
		.label = target->label,
		.wants_directory = target->wants_directory,
		.undoes_failure = call_scope_current().cancel != NULL,
		.max_bytes = max_copy_bytes(target->dir),
		.max_bytes_name = "nine tenths of the free space there",
	};
	struct get_request get = { .path = (char *)path, .dest_name = target->name };
	AUTO_SINK struct sink *extractor = NULL;
	struct stat st;

	if (fstat(target->dir, &st) < 0)
		return error_from_errno(err, "cannot copy to %s", target->label);
	get.dest_device = st.st_dev;
	get.dest_inode = st.st_ino;
	TRY(extractor_new(&options, &extractor, err));
	return (freezes ? files_fetch_frozen : files_fetch)(control_fd, &get, extractor, err);
}

int files_copy_out(int control_fd, const char *path, const char *destination,
		   struct vitro_error *err)
{
	AUTO(destination_release) struct destination target = { .dir = -1 };
	AUTO_CLOSE int stream = -1;
	struct vitro_error first;
	int status;

	TRY(host_stream_open_destination(destination, &stream, err));
	if (stream >= 0)
		return files_read_to(control_fd, path, stream, destination, err);
	TRY(resolve_destination(&target, path, destination, err));
	status = fetch_to(control_fd, path, &target, false, &first);
	if (status < 0 && first.cause == ESTALE)
		return fetch_to(control_fd, path, &target, true, err);
	return status < 0 ? error_copy(err, &first) : 0;
}

int files_pack(int control_fd, const char *path, int fd, struct vitro_error *err)
{
	/* The whole file system is meant to become an image, which needs its setuid programs. */
	struct tar_write_options options = { .keep_setuid = !path };
	const struct get_request get = { .path = (char *)path };
	AUTO_FREE char *name = NULL;
	AUTO_SINK struct sink *writer = NULL;
	HOLD_SIGPIPE;

	if (path)
		TRY(source_name(path, &name, err));
	options.name = name;
	TRY(tar_writer_new(fd, &options, &writer, err));
	return files_fetch(control_fd, &get, writer, err);
}

/*
 * The output is spooled, because the reader of `fd` may be slow or may itself be waiting for the
 * frozen sandbox.
 */
int files_export(int control_fd, int fd, struct vitro_error *err)
{
	AUTO_SPOOL struct spool spool = spool_for(fd);
	const struct tar_write_options options = { .keep_setuid = true,
						   .write = spool_write,
						   .context = &spool };
	AUTO_SINK struct sink *writer = NULL;
	HOLD_SIGPIPE;

	TRY(tar_writer_new(fd, &options, &writer, err));
	TRY(files_fetch_frozen(control_fd, &(struct get_request){ 0 }, writer, err));
	return spool_flush(&spool) < 0 ? error_from_errno(err, "cannot write the tar archive") : 0;
}
