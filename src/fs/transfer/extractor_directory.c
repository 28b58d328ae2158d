/* Extracts directories, whiteouts and opaque markers. */
#include <fcntl.h>
#include <string.h>

#include "fs/remove.h"
#include "fs/transfer/extractor_internal.h"
#include "fs/transfer/overlay.h"
#include "fs/walk.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct pending_directory {
	char *path;
	size_t order;
	struct attributes attributes;
};

static int mark_opaque(const struct extractor *extractor)
{
	AUTO_CLOSE int directory = openat(extractor->dir, extractor->name, DIRECTORY_FLAGS);

	return directory < 0 ? -1 : fsetxattr(directory, OPAQUE_ATTRIBUTE, "y", 1, 0);
}

/* Returns 1 if it made the directory, and 0 if one was there. */
static int make_directory(struct extractor *extractor)
{
	mode_t mode = extractor_is_exact(extractor) ? 0755 : extractor->attributes.mode | S_IRWXU;
	AUTO_CURSOR struct cursor probe = CURSOR_INIT(&extractor->rules);
	struct stat st;

	if (mkdirat(extractor->dir, extractor->name, mode) == 0)
		return 1;
	if (errno != EEXIST ||
	    fstatat(extractor->dir, extractor->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (S_ISDIR(st.st_mode))
		return 0;
	if (S_ISLNK(st.st_mode) && extractor->options.policy == EXTRACT_IN_SANDBOX &&
	    cursor_seek(&probe, extractor->path.data, extractor->path.size, false) >= 0)
		return 0;
	if (!S_ISLNK(st.st_mode) && !extractor_is_exact(extractor)) {
		errno = ENOTDIR;
		return -1;
	}
	TRY(unlinkat(extractor->dir, extractor->name, 0));
	TRY(mkdirat(extractor->dir, extractor->name, mode));
	/* A directory that replaces a whiteout must not show the contents of the lower layers. */
	if (extractor->options.policy == EXTRACT_STACKED ||
	    (extractor->options.policy == EXTRACT_LAYER && is_whiteout(&st)))
		TRY(mark_opaque(extractor));
	return 1;
}

static int write_xattrs(const struct extractor *extractor, const struct record *record)
{
	AUTO_CLOSE int directory = openat(extractor->dir, extractor->name, DIRECTORY_FLAGS);

	return directory < 0 ? -1 : xattrs_write(directory, &record->xattrs);
}

int extractor_add_directory(struct extractor *extractor, const struct record *record,
			    struct vitro_error *err)
{
	const struct attributes *attributes = &extractor->attributes;
	struct pending_directory *pending;
	int made = make_directory(extractor);

	if (made < 0 || (extractor->options.keeps_xattrs && write_xattrs(extractor, record) < 0))
		return extractor_fail(extractor, err);
	if (!extractor_is_exact(extractor) && !extractor->options.takes_directories) {
		if (!made)
			return 0;
		if (set_owner(extractor->dir, extractor->name, attributes->uid, attributes->gid) <
		    0)
			return extractor_fail(extractor, err);
	}
	extractor->directory_bytes += sizeof(*pending) + extractor->path.size;
	if (extractor->directory_bytes > EXTRACTOR_MAX_DIRECTORY_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the paths of the directories for %s take more than %u MiB",
				 extractor->options.label, EXTRACTOR_MAX_DIRECTORY_BYTES >> 20);
	pending = ARRAY_ADD(extractor->directories, extractor->directory_count);
	if (!pending)
		return error_no_memory(err);
	*pending = (struct pending_directory){ strdup(extractor->path.data),
					       extractor->directory_count, *attributes };
	return pending->path ? 0 : error_no_memory(err);
}

static int empty_directory(const struct extractor *extractor)
{
	struct walk_entry entry;

	/* Some file systems skip entries of a directory that shrinks while it is read. */
	for (bool removed = true; removed;) {
		AUTO_WALK struct walk walk = { 0 };
		int found;

		removed = false;
		TRY(walk_start(&walk, extractor->dir, extractor->name));
		while ((found = walk_next(&walk, &entry)) > 0) {
			walk_skip(&walk);
			TRY(remove_tree(entry.dir, entry.name));
			removed = true;
		}
		TRY(found);
	}
	return 0;
}

int extractor_add_opaque(struct extractor *extractor)
{
	const int made = make_directory(extractor);

	TRY(made > 0 ? cursor_mark_implicit(&extractor->rules, extractor->dir, extractor->name)
		     : made);
	if (extractor->options.policy != EXTRACT_LAYER)
		TRY(empty_directory(extractor));
	return extractor->options.policy == EXTRACT_MERGED ? 0 : mark_opaque(extractor);
}

int extractor_add_whiteout(const struct extractor *extractor)
{
	AUTO_CLOSE int parent = -1;

	if (extractor->options.policy == EXTRACT_MERGED)
		return remove_tree(extractor->dir, extractor->name);
	if (extractor->options.policy == EXTRACT_STACKED) {
		TRY(remove_tree(extractor->dir, extractor->name));
		TRY(parent = openat(extractor->dir, ".", DIRECTORY_FLAGS));
		TRY(fsetxattr(parent, ORIGIN_ATTRIBUTE, "", 0, 0));
	}
	if (mknodat(extractor->dir, extractor->name, S_IFCHR, 0) == 0)
		return 0;
	/* A whiteout applies only to lower layers, so this layer's entry of that name stays. */
	if (errno != EEXIST || (mark_opaque(extractor) < 0 && errno != ENOTDIR && errno != ELOOP))
		return -1;
	return 0;
}

static int finish_directory(struct extractor *extractor, const struct pending_directory *pending)
{
	const struct attributes *attributes = &pending->attributes;
	mode_t added_bits = S_IRWXU & ~attributes->mode;
	const char *name;
	int dir = extractor_seek_parent(&extractor->cursor, pending->path, false, &name);
	AUTO_CLOSE int directory = dir < 0 ? -1 : openat(dir, name, DIRECTORY_FLAGS);
	struct stat st;

	/* Something else may have taken its place since. */
	if (directory < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	/* A tar may list a directory after its contents. */
	if (extractor->rules.marks_implicit && *pending->path && is_implicit(directory))
		TRY(fremovexattr(directory, IMPLICIT_ATTRIBUTE));
	if (extractor_is_exact(extractor) || extractor->options.takes_directories)
		return set_attributes(directory, attributes);
	if (added_bits &&
	    (fstat(directory, &st) < 0 ||
	     fchmod(directory, st.st_mode & 07777 & ~added_bits) < 0) &&
	    errno != EPERM)
		return -1;
	return set_mtime(directory, "", attributes->mtime);
}

/*
 * Children go first, because a directory's mode may block access to them. If a directory has two
 * records, the later one wins.
 */
static int children_first(const void *left, const void *right)
{
	const struct pending_directory *a = left;
	const struct pending_directory *b = right;
	int order = strcmp(b->path, a->path);

	return order ? order : (a->order > b->order) - (a->order < b->order);
}

int extractor_finish_directories(struct sink *sink, struct vitro_error *err)
{
	struct extractor *extractor = (struct extractor *)sink;

	if (extractor->directory_count > 0)
		qsort(extractor->directories, extractor->directory_count,
		      sizeof(*extractor->directories), children_first);
	for (size_t i = 0; i < extractor->directory_count; i++) {
		const char *path = extractor->directories[i].path;

		buffer_resize(&extractor->path, 0);
		if (buffer_append(&extractor->path, path, strlen(path)) < 0)
			return error_no_memory(err);
		if (finish_directory(extractor, &extractor->directories[i]) < 0)
			return extractor_fail(extractor, err);
	}
	return 0;
}

void extractor_drop_directories(struct extractor *extractor)
{
	for (size_t i = 0; i < extractor->directory_count; i++)
		free(extractor->directories[i].path);
	free(extractor->directories);
}
