/*
 * No system call replaces a file only if it is unchanged. So the old file is exchanged for the new
 * one, examined under its temporary name, where no editor finds it, and put back if it has changed.
 */
#include "workflow/project/host_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/io.h"
#include "base/missing.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "workflow/project/base.h"

struct replacement {
	const struct applied_record *record;
	const struct applied_file *file;
	int dir;
	const char *name;
	char partial[64]; /* the new file, while it is written */
	char swapped[64]; /* the complete new file, and then the old one */
	char saved[64];
};

void host_file_release(struct host_file *file)
{
	close_fd(&file->fd);
	buffer_release(&file->bytes);
}

bool is_absent(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

int host_open_parent(int root, const char *path)
{
	AUTO_FREE char *parent = project_parent(path);

	return parent ? open_resolved(root, *parent ? parent : ".", O_PATH | O_DIRECTORY,
				      RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS)
		      : -1;
}

/* These also refuse a lease whenever the server has not delegated the file. */
static bool is_remote(uint32_t type)
{
	return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

/*
 * The kernel refuses a read lease while the file has a writer, and makes new writers wait until the
 * lease ends. The signal that announces them is one that is ignored by default, and then none.
 */
static bool has_writer(int fd)
{
	struct statfs fs;

	if (fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
		return errno == EAGAIN && fstatfs(fd, &fs) == 0 && !is_remote((uint32_t)fs.f_type);
	fcntl(fd, F_SETOWN, 0);
	return false;
}

static int read_entry(int dir, const char *name, struct host_file *file)
{
	ssize_t size;

	file->version = version_of(0, 0);
	if (fstatat(dir, name, &file->st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	if (S_ISLNK(file->st.st_mode)) {
		TRY(buffer_reserve(&file->bytes, PATH_MAX));
		size = readlinkat(dir, name, file->bytes.data, PATH_MAX);
		TRY((int)size);
		buffer_resize(&file->bytes, (size_t)size);
	} else if (S_ISREG(file->st.st_mode)) {
		TRY(file->fd = openat(dir, name,
				      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
		file->has_writer = has_writer(file->fd);
		TRY(fstat(file->fd, &file->st));
		TRY(read_to_end(file->fd, VERSION_MAX_SIZE, &file->bytes));
	}
	file->version = version_of(file->st.st_mode, file->bytes.size);
	file->version.data = buffer_text(&file->bytes);
	return 0;
}

int host_file_read(int root, const char *path, struct host_file *file)
{
	AUTO_CLOSE int dir = host_open_parent(root, path);

	file->version = version_of(0, 0);
	if (dir < 0)
		return is_absent(errno) ? 0 : -1;
	return read_entry(dir, path_last_name(path), file);
}

/* What root creates in a user's project belongs to that user. */
static int inherit_owner(int dir, const char *name)
{
	struct stat parent;

	if (geteuid() != 0)
		return 0;
	TRY(fstat(dir, &parent));
	if (parent.st_uid != 0 &&
	    fchownat(dir, name, parent.st_uid, parent.st_gid, AT_SYMLINK_NOFOLLOW) < 0 &&
	    errno != EPERM && errno != EINVAL)
		return -1;
	return 0;
}

static int make_parents(int root, const char *path)
{
	AUTO_FREE char *names = strdup(path);
	AUTO_CLOSE int dir = names ? openat(root, ".", O_PATH | O_CLOEXEC) : -1;

	for (char *rest = names; dir >= 0 && strchr(rest, '/');) {
		const char *name = strsep(&rest, "/");
		AUTO_CLOSE int parent = take_fd(&dir);

		if (mkdirat(parent, name, 0777) == 0)
			TRY(inherit_owner(parent, name));
		else if (errno != EEXIST)
			return -1;
		dir = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return take_fd(&dir);
}

void host_remove_empty_parents(int root, const char *path)
{
	AUTO_FREE char *parent = strdup(path);

	for (char *slash; parent && (slash = strrchr(parent, '/'));) {
		AUTO_CLOSE int dir = -1;

		*slash = '\0';
		dir = host_open_parent(root, parent);
		if (dir >= 0 && unlinkat(dir, path_last_name(parent), AT_REMOVEDIR) < 0 &&
		    errno != ENOENT)
			return;
	}
}

static void remove_empty_tree(int dir, const char *name)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (walk_start(&walk, dir, name) == 0)
		while (walk_next(&walk, &entry) > 0)
			if (entry.event == WALK_LEAVE)
				unlinkat(entry.dir, entry.name, AT_REMOVEDIR);
	unlinkat(dir, name, AT_REMOVEDIR);
}

/* An ACL is one of these. File capabilities are not, since they belong to the old contents. */
static void copy_attributes(int from, int to)
{
	AUTO_FREE char *names = flistxattr(from, NULL, 0) > 0 ? malloc(XATTR_LIST_MAX) : NULL;
	AUTO_FREE char *value = names ? malloc(XATTR_SIZE_MAX) : NULL;
	const ssize_t total = value ? flistxattr(from, names, XATTR_LIST_MAX) : 0;

	for (ssize_t at = 0; at < total; at += (ssize_t)strlen(names + at) + 1) {
		const ssize_t size = fgetxattr(from, names + at, value, XATTR_SIZE_MAX);

		if (size >= 0 && strcmp(names + at, "security.capability") != 0)
			fsetxattr(to, names + at, value, (size_t)size, 0);
	}
}

/* As after a write in place, the setuid and setgid bits are gone. */
static int copy_permissions(const struct host_file *old, int fd, uint32_t wanted)
{
	mode_t mode = old->st.st_mode & 0777;
	struct stat st;

	if ((mode ^ wanted) & S_IXUSR)
		mode = wanted & S_IXUSR ? mode | S_IXUSR | (mode & 0044) >> 2 : mode & 0666;
	TRY(fstat(fd, &st));
	if (st.st_uid != old->st.st_uid || st.st_gid != old->st.st_gid)
		TRY(fchown(fd, old->st.st_uid, old->st.st_gid));
	copy_attributes(old->fd, fd);
	return (st.st_mode & 0777) == mode ? 0 : fchmod(fd, mode);
}

static int write_partial(const struct replacement *job, const struct host_file *old,
			 const struct version *result, bool must_sync)
{
	const bool has_old = S_ISREG(old->st.st_mode);
	AUTO_CLOSE int fd = -1;

	if (S_ISLNK(result->mode)) {
		AUTO_FREE char *target = strndup(result->data, result->size);

		TRY(target ? symlinkat(target, job->dir, job->partial) : -1);
		return inherit_owner(job->dir, job->partial);
	}
	TRY(fd = openat(job->dir, job->partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			has_old			 ? 0600
			: result->mode & S_IXUSR ? 0777
						 : 0666));
	TRY(has_old ? copy_permissions(old, fd, result->mode)
		    : inherit_owner(job->dir, job->partial));
	TRY(write_all(fd, result->data, result->size));
	TRY(must_sync ? fsync(fd) : 0);
	return close(take_fd(&fd));
}

static int stage(const struct replacement *job, const struct host_file *old,
		 const struct version *result, bool must_sync)
{
	int cause;

	if (write_partial(job, old, result, must_sync) == 0 &&
	    renameat(job->dir, job->partial, job->dir, job->swapped) == 0)
		return 0;
	cause = errno;
	unlinkat(job->dir, job->partial, 0);
	errno = cause;
	return -1;
}

/* NFS has neither flag of renameat2(). */
static int rename_if_free(int dir, const char *from, const char *to)
{
	if (renameat2(dir, from, dir, to, RENAME_NOREPLACE) == 0)
		return 0;
	TRY(errno == EINVAL ? linkat(dir, from, dir, to, 0) : -1);
	return unlinkat(dir, from, 0);
}

/* Without an exchange, a second link keeps hold of the old file while the new one replaces it. */
static int exchange(const struct replacement *job)
{
	if (renameat2(job->dir, job->swapped, job->dir, job->name, RENAME_EXCHANGE) == 0)
		return 0;
	if (errno != EINVAL)
		return -1;
	if (linkat(job->dir, job->name, job->dir, job->partial, 0) < 0)
		return errno == EPERM ? renameat(job->dir, job->swapped, job->dir, job->name) : -1;
	TRY(renameat(job->dir, job->swapped, job->dir, job->name));
	return renameat(job->dir, job->partial, job->dir, job->swapped);
}

/* Returns whether the entry has the data of `id`, and no writer. */
static bool holds(const struct replacement *job, const struct host_file *file, struct version_id id)
{
	return id.mode && !file->has_writer &&
	       version_identify(&job->record->key, &file->version).fingerprint == id.fingerprint;
}

static bool is_result(const struct replacement *job, const char *name)
{
	HOST_FILE(file);

	return read_entry(job->dir, name, &file) == 0 && holds(job, &file, job->file->after);
}

static int put_back(const struct replacement *job)
{
	if (rename_if_free(job->dir, job->swapped, job->name) == 0)
		return HOST_EDITED;
	if (is_result(job, job->name) && exchange(job) == 0 && is_result(job, job->swapped))
		return unlinkat(job->dir, job->swapped, 0) < 0 ? -1 : HOST_EDITED;
	return rename_if_free(job->dir, job->swapped, job->saved) < 0 ? -1 : HOST_SAVED;
}

/* Deletes the temporary file only if it is one of the two versions that are known. */
static int settle(const struct replacement *job)
{
	HOST_FILE(file);

	if (read_entry(job->dir, job->swapped, &file) < 0)
		return put_back(job);
	if (!file.st.st_mode)
		return HOST_DONE;
	if (holds(job, &file, job->file->before) || holds(job, &file, job->file->after))
		return unlinkat(job->dir, job->swapped, 0);
	return put_back(job);
}

static struct replacement replacement_of(const struct applied_record *record, size_t index, int dir)
{
	struct replacement job = { .record = record, .file = &record->files[index], .dir = dir };

	job.name = path_last_name(job.file->host_path);
	snprintf(job.partial, sizeof(job.partial), ".vitro-%" PRIx64 "-%zu.new", record->token,
		 index);
	snprintf(job.swapped, sizeof(job.swapped), ".vitro-%" PRIx64 "-%zu", record->token, index);
	snprintf(job.saved, sizeof(job.saved), "vitro-saved-%" PRIx64 "-%zu", record->token, index);
	return job;
}

static int publish(const struct replacement *job, const struct host_file *old)
{
	int cause;

	if (S_ISDIR(old->st.st_mode))
		remove_empty_tree(job->dir, job->name);
	if ((old->version.mode ? exchange(job)
			       : rename_if_free(job->dir, job->swapped, job->name)) == 0)
		return settle(job);
	cause = errno;
	unlinkat(job->dir, job->swapped, 0);
	errno = cause;
	return errno == EEXIST || errno == ENOENT ? HOST_EDITED : -1;
}

int host_file_replace(int root, const struct applied_record *record, size_t index,
		      const struct version *result, bool must_sync)
{
	const struct applied_file *file = &record->files[index];
	AUTO_CLOSE int dir =
		(file->before.mode ? host_open_parent : make_parents)(root, file->host_path);
	const struct replacement job = replacement_of(record, index, dir);
	HOST_FILE(old);

	if (dir < 0 || read_entry(dir, job.name, &old) < 0)
		return is_absent(errno) ? HOST_EDITED : -1;
	if (old.has_writer ||
	    !is_same_id(version_identify(&record->key, &old.version), file->before))
		return HOST_EDITED;
	if (result->mode) {
		TRY(stage(&job, &old, result, must_sync));
		return publish(&job, &old);
	}
	if (renameat(dir, job.name, dir, job.swapped) < 0)
		return errno == ENOENT ? HOST_EDITED : -1;
	return settle(&job);
}

int host_file_recover(int root, const struct applied_record *record, size_t index)
{
	AUTO_CLOSE int dir = host_open_parent(root, record->files[index].host_path);
	const struct replacement job = replacement_of(record, index, dir);

	if (dir < 0)
		return is_absent(errno) ? HOST_DONE : -1;
	unlinkat(dir, job.partial, 0);
	return settle(&job);
}
