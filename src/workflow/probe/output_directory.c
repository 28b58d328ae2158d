#include "workflow/probe/output_directory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "fs/path.h"
#include "fs/pending_file.h"
#include "fs/remove.h"

/* Marks the entries listed below as written by a probe, so that the next probe may remove them. */
#define MARK_FILE ".vitro-probe"
#define MAX_SLUG_LENGTH 60

static const char *const record_names[] = {
	"Dockerfile",
	"build-log.txt",
	"cli",
	"web",
	"library",
	"crash-log.txt",
	"observations.jsonl",
	"report.md",
	DIRECTORY_OUTPUT,
	DIRECTORY_EXTRACTED,
};

static int make_path(const char *path)
{
	AUTO_FREE char *copy = format_text("%s/", path);

	if (!copy)
		return -1;
	for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(copy, 0777) < 0 && errno != EEXIST && access(copy, F_OK) < 0)
			return mkdir(copy, 0777);
	}
	return 0;
}

static bool has_entry(const struct directory *directory, const char *name)
{
	struct stat st;

	return fstatat(directory->dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
}

int directory_open(struct directory *directory, const char *path, struct vitro_error *err)
{
	if (make_path(path) < 0 || !(directory->path = realpath(path, NULL)) ||
	    (directory->dir = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return with_hint(
			error_from_errno(err, "cannot use %s as the output directory", path), err,
			"name another with --out");
	if (flock(directory->dir, LOCK_EX | LOCK_NB) < 0)
		return errno != EWOULDBLOCK
			       ? error_from_errno(err, "cannot lock %s", path)
			       : with_hint(error_set(err, VITRO_E_NAME_TAKEN,
						     "another probe is writing to %s", path),
					   err, "give each probe an --out of its own");
	for (size_t i = 0; i < ARRAY_SIZE(record_names) && !has_entry(directory, MARK_FILE); i++)
		if (has_entry(directory, record_names[i]))
			return with_hint(error_set(err, VITRO_E_REFUSED,
						   "%s/%s would be replaced, and no probe wrote it",
						   path, record_names[i]),
					 err, "move it, or name another directory with --out");
	return 0;
}

int directory_clear(const struct directory *directory, struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(record_names); i++)
		if (remove_tree(directory->dir, record_names[i]) < 0)
			return error_from_errno(err, "cannot remove the earlier %s/%s",
						directory->path, record_names[i]);
	return has_entry(directory, MARK_FILE)
		       ? 0
		       : directory_write(directory, MARK_FILE, &(struct buffer){ 0 }, err);
}

void directory_release(struct directory *directory)
{
	close_fd(&directory->dir);
	free(take_pointer(&directory->path));
}

static int open_below(const struct directory *directory, const char *name, int flags,
		      struct vitro_error *err)
{
	int fd = open_resolved(directory->dir, name, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);

	return fd < 0 ? error_from_errno(err, "cannot make %s/%s", directory->path, name) : fd;
}

int directory_make(const struct directory *directory, const char *name, struct vitro_error *err)
{
	if (mkdirat(directory->dir, name, 0777) < 0 && errno != EEXIST)
		return error_from_errno(err, "cannot make %s/%s", directory->path, name);
	return open_below(directory, name, O_PATH | O_DIRECTORY, err);
}

int directory_create(const struct directory *directory, const char *name, struct vitro_error *err)
{
	return open_below(directory, name, O_WRONLY | O_CREAT | O_EXCL, err);
}

int directory_write(const struct directory *directory, const char *name, const struct buffer *bytes,
		    struct vitro_error *err)
{
	AUTO_CLOSE int parent = -1;
	AUTO_PENDING_FILE struct pending_file file = PENDING_FILE_INIT;
	char part[NAME_MAX + 1];

	snprintf(part, sizeof(part), "%.*s", (int)strcspn(name, "/"), name);
	if (strchr(name, '/'))
		TRY(parent = directory_make(directory, part, err));
	if (pending_file_open(&file, parent < 0 ? directory->dir : parent, 0644) < 0 ||
	    write_all(file.fd, buffer_text(bytes), bytes->size) < 0 ||
	    pending_file_publish(&file, path_last_name(name), true) < 0)
		return error_from_errno(err, "cannot write %s/%s", directory->path, name);
	return 0;
}

struct file_name directory_name(const char *part, size_t number, const char *words)
{
	char slug[MAX_SLUG_LENGTH + 1] = "";
	struct file_name name;

	for (size_t size = 0;
	     *(words += strcspn(words, ALPHANUMERIC)) && size + 1 < MAX_SLUG_LENGTH;
	     size = strlen(slug)) {
		const size_t length = strspn(words, ALPHANUMERIC);

		snprintf(slug + size, sizeof(slug) - size, "-%.*s", (int)length, words);
		words += length;
	}
	snprintf(name.text, sizeof(name.text), "%.8s/%04u%s.txt", part, (unsigned)number, slug);
	return name;
}
