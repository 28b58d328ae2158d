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

static int mark_opaque(const struct placer *placer)
{
	AUTO_CLOSE int directory = openat(placer->dir, placer->name, DIRECTORY_FLAGS);

	return directory < 0 ? -1 : fsetxattr(directory, OPAQUE_ATTRIBUTE, "y", 1, 0);
}

/* Returns 1 if it made the directory, and 0 if one was there. */
static int make_directory(struct placer *placer)
{
	mode_t mode = placer_is_exact(placer) ? 0755 : placer->attributes.mode | S_IRWXU;
	AUTO_CURSOR struct cursor probe = CURSOR_INIT(&placer->rules);
	struct stat st;

	if (mkdirat(placer->dir, placer->name, mode) == 0)
		return 1;
	if (errno != EEXIST || fstatat(placer->dir, placer->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (S_ISDIR(st.st_mode))
		return 0;
	if (S_ISLNK(st.st_mode) && placer->options.policy == PLACE_IN_SANDBOX &&
	    cursor_seek(&probe, placer->path.data, placer->path.size, false) >= 0)
		return 0;
	if (!S_ISLNK(st.st_mode) && !placer_is_exact(placer)) {
		errno = ENOTDIR;
		return -1;
	}
	TRY(unlinkat(placer->dir, placer->name, 0));
	TRY(mkdirat(placer->dir, placer->name, mode));
	/* A directory that replaces a whiteout must not show the contents of the lower layers. */
	if (placer->options.policy == PLACE_LAYER && is_whiteout(&st))
		TRY(mark_opaque(placer));
	return 1;
}

int placer_add_directory(struct placer *placer, struct vitro_error *err)
{
	const struct attributes *attributes = &placer->attributes;
	struct pending_directory *pending;
	int made = make_directory(placer);

	if (made < 0)
		return placer_fail(placer, err);
	if (!placer_is_exact(placer)) {
		if (!made)
			return 0;
		if (set_owner(placer->dir, placer->name, attributes->uid, attributes->gid) < 0)
			return placer_fail(placer, err);
	}
	placer->directory_bytes += sizeof(*pending) + placer->path.size;
	if (placer->directory_bytes > PLACER_MAX_DIRECTORY_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the paths of the directories for %s take more than %u MiB",
				 placer->options.label, PLACER_MAX_DIRECTORY_BYTES >> 20);
	pending = ARRAY_ADD(placer->directories, placer->directory_count);
	if (!pending)
		return error_no_memory(err);
	*pending = (struct pending_directory){ strdup(placer->path.data), placer->directory_count,
					       *attributes };
	return pending->path ? 0 : error_no_memory(err);
}

static int empty_directory(const struct placer *placer)
{
	struct walk_entry entry;

	/* Some file systems skip entries of a directory that shrinks while it is read. */
	for (bool removed = true; removed;) {
		AUTO_WALK struct walk walk = { 0 };
		int found;

		removed = false;
		TRY(walk_start(&walk, placer->dir, placer->name));
		while ((found = walk_next(&walk, &entry)) > 0) {
			walk_skip(&walk);
			TRY(remove_tree(entry.dir, entry.name));
			removed = true;
		}
		TRY(found);
	}
	return 0;
}

int placer_add_opaque(struct placer *placer)
{
	TRY(make_directory(placer));
	return placer->options.policy == PLACE_MERGED ? empty_directory(placer)
						      : mark_opaque(placer);
}

int placer_add_whiteout(const struct placer *placer)
{
	if (placer->options.policy == PLACE_MERGED)
		return remove_tree(placer->dir, placer->name);
	if (mknodat(placer->dir, placer->name, S_IFCHR, 0) == 0)
		return 0;
	/* A whiteout applies only to lower layers, so this layer's entry of that name stays. */
	if (errno != EEXIST || (mark_opaque(placer) < 0 && errno != ENOTDIR && errno != ELOOP))
		return -1;
	return 0;
}

static int finish_directory(struct placer *placer, const struct pending_directory *pending)
{
	const struct attributes *attributes = &pending->attributes;
	mode_t added_bits = S_IRWXU & ~attributes->mode;
	const char *name;
	int dir = placer_seek_parent(&placer->cursor, pending->path, false, &name);
	AUTO_CLOSE int directory = dir < 0 ? -1 : openat(dir, name, DIRECTORY_FLAGS);
	struct stat st;

	/* Something else may have taken its place since. */
	if (directory < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (placer_is_exact(placer))
		return set_attributes(directory, attributes);
	if (added_bits &&
	    (fstat(directory, &st) < 0 || fchmod(directory, st.st_mode & 07777 & ~added_bits) < 0) &&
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

int placer_settle_directories(struct sink *sink, struct vitro_error *err)
{
	struct placer *placer = (struct placer *)sink;

	if (placer->directory_count > 0)
		qsort(placer->directories, placer->directory_count, sizeof(*placer->directories),
		      children_first);
	for (size_t i = 0; i < placer->directory_count; i++) {
		const char *path = placer->directories[i].path;

		buffer_resize(&placer->path, 0);
		if (buffer_append(&placer->path, path, strlen(path)) < 0)
			return error_no_memory(err);
		if (finish_directory(placer, &placer->directories[i]) < 0)
			return placer_fail(placer, err);
	}
	return 0;
}

void placer_drop_directories(struct placer *placer)
{
	for (size_t i = 0; i < placer->directory_count; i++)
		free(placer->directories[i].path);
	free(placer->directories);
}
