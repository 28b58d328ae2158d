#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "fs/path.h"
#include "fs/remove.h"
#include "fs/transfer/extractor_internal.h"

int placer_fail(const struct placer *placer, struct vitro_error *err)
{
	const char *label = placer->options.label;
	const char *below = buffer_text(&placer->path) + placer->rules.skip;
	const char *slash = *below && *below != '/' && strcmp(label, "/") != 0 ? "/" : "";

	if (errno == ELOOP)
		return error_set(err, VITRO_E_BAD_INPUT, "cannot write %s%s%.600s: the path contains a symbolic link", label,
				 slash, below);
	if (errno == EROFS && placer->options.policy == PLACE_IN_SANDBOX)
		return with_hint(
			error_set(err, VITRO_E_IO, "cannot write %s%s%.600s: it is read-only",
				  label, slash, below),
			err, "copy to the working directory, /tmp, a --tmpfs or a :rw mount");
	return error_from_errno(err, "cannot write %s%s%.600s", label, slash, below);
}

int placer_check_replaceable(const struct placer *placer)
{
	struct stat st;

	if (fstatat(placer->dir, placer->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	errno = S_ISDIR(st.st_mode) ? EISDIR : EEXIST;
	return S_ISDIR(st.st_mode) || S_ISCHR(st.st_mode) || S_ISBLK(st.st_mode) ? -1 : 0;
}

/* Returns the name under which to create an entry whose own name is taken, or NULL. */
static const char *begin_replacing(struct placer *placer)
{
	if (placer_is_exact(placer))
		return remove_tree(placer->dir, placer->name) < 0 ? NULL : placer->name;
	if (placer_check_replaceable(placer) < 0)
		return NULL;
	return pending_file_reserve(&placer->file, placer->dir);
}

static int end_replacing(struct placer *placer)
{
	return placer_is_exact(placer) ? 0 : pending_file_rename(&placer->file, placer->name);
}

int placer_seek_parent(struct cursor *cursor, const char *path, bool make, const char **name)
{
	const char *last = path_last_name(path);

	*name = *path ? last : ".";
	return cursor_seek(cursor, path, last > path ? (size_t)(last - path) - 1 : 0, make);
}

static int join_path(const struct placer *placer, const char *path, struct buffer *out)
{
	const char *top = placer->options.name ? placer->options.name : "";

	buffer_resize(out, 0);
	TRY(buffer_append(out, top, strlen(top)));
	TRY(buffer_append(out, "/", *top && *path));
	return buffer_append(out, path, strlen(path));
}

static int make_node(int dir, const char *name, const struct record *record)
{
	if (record->type == RECORD_SYMLINK)
		return symlinkat(record->target, dir, name);
	return mkfifoat(dir, name, record->mode & 0777);
}

/* Extracts a symbolic link or a FIFO. */
static int extract_node(struct placer *placer, const struct record *record)
{
	const struct attributes *attributes = &placer->attributes;

	if (make_node(placer->dir, placer->name, record) < 0) {
		const char *name = errno == EEXIST ? begin_replacing(placer) : NULL;

		if (!name)
			return -1;
		TRY(make_node(placer->dir, name, record));
		TRY(end_replacing(placer));
	}
	/*
	 * This would follow a symbolic link, but nobody else can reach a layer during extraction.
	 */
	if (record->type == RECORD_FIFO && placer_is_exact(placer))
		TRY(fchmodat(placer->dir, placer->name, record->mode & 0777, 0));
	TRY(set_owner(placer->dir, placer->name, attributes->uid, attributes->gid));
	return set_mtime(placer->dir, placer->name, attributes->mtime);
}

static int link_to(struct placer *placer, int dir, const char *name, const struct stat *st)
{
	const char *new_name;
	struct stat old;

	if (linkat(dir, name, placer->dir, placer->name, 0) == 0)
		return 0;
	if (errno != EEXIST || fstatat(placer->dir, placer->name, &old, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (old.st_dev == st->st_dev && old.st_ino == st->st_ino)
		return 0;
	new_name = begin_replacing(placer);
	if (!new_name)
		return -1;
	if (linkat(dir, name, placer->dir, new_name, 0) == 0)
		return end_replacing(placer);
	/* The caller may go on to make a copy. */
	pending_file_release(&placer->file);
	return -1;
}

static int extract_hard_link(struct placer *placer, const struct record *record,
			   struct vitro_error *err)
{
	AUTO_CURSOR struct cursor cursor = CURSOR_INIT(&placer->rules);
	AUTO_BUFFER struct buffer target = { 0 };
	const char *name;
	struct stat st;
	int dir;

	if (join_path(placer, record->target, &target) < 0)
		return error_no_memory(err);
	dir = placer_seek_parent(&cursor, target.data, false, &name);
	if (dir < 0 && (errno == ENOMEM || errno == EMFILE))
		return placer_fail(placer, err);
	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode) ||
	    (placer->options.policy == PLACE_ON_HOST && !inode_table_find(&placer->linkable, &st)))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "%.400s is a hard link to %.400s, which is not among the copied files",
				 record->path, record->target);
	if (link_to(placer, dir, name, &st) == 0)
		return 0;
	/* The two paths are on different mounts, or the file system cannot make the hard link. */
	if (S_ISREG(st.st_mode) && (errno == EXDEV || errno == EPERM || errno == EMLINK))
		return placer_copy_file(placer, dir, name, err);
	return placer_fail(placer, err);
}

static struct attributes choose_attributes(const struct placer *placer, const struct record *record)
{
	bool exact = placer_is_exact(placer);

	return (struct attributes){
		.uid = exact ? record->uid : placer->rules.uid,
		.gid = exact ? record->gid : placer->rules.gid,
		.mode = exact ? record->mode : record->mode & ~(mode_t)(S_ISUID | S_ISGID),
		.mtime = { record->mtime, record->mtime_ns },
	};
}

static int check_record(struct placer *placer, const struct record *record, struct vitro_error *err)
{
	const struct placer_options *options = &placer->options;
	bool is_directory = record->type == RECORD_DIRECTORY || record->type == RECORD_OPAQUE;

	TRY(record_check(record, err));
	if (++placer->entries > options->max_entries)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "there are more than %" PRIu64 " files for %s",
				 options->max_entries, options->label);
	if (!placer_is_exact(placer) &&
	    (record->type == RECORD_WHITEOUT || record->type == RECORD_OPAQUE))
		return error_set(err, VITRO_E_BAD_INPUT, "%.400s is a whiteout outside a layer",
				 record->path);
	if (*record->path || is_directory)
		return 0;
	if (!options->name)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "cannot replace %s with anything but a directory", options->label);
	if (options->wants_directory)
		return error_set(err, VITRO_E_NO_SUCH_PATH, "there is no directory %s",
				 options->label);
	return 0;
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct placer *placer = (struct placer *)sink;
	int status;

	TRY(check_record(placer, record, err));
	if (record->type == RECORD_FIFO && placer->options.policy == PLACE_ON_HOST)
		return 0;
	if (join_path(placer, record->path, &placer->path) < 0)
		return error_no_memory(err);
	placer->attributes = choose_attributes(placer, record);
	placer->dir = placer_seek_parent(&placer->cursor, placer->path.data, true, &placer->name);
	if (placer->dir < 0)
		return placer_fail(placer, err);
	switch (record->type) {
	case RECORD_FILE:
		return placer_begin_file(placer, record, err);
	case RECORD_DIRECTORY:
		return placer_add_directory(placer, err);
	case RECORD_HARD_LINK:
		return extract_hard_link(placer, record, err);
	case RECORD_WHITEOUT:
		status = placer_add_whiteout(placer);
		break;
	case RECORD_OPAQUE:
		status = placer_add_opaque(placer);
		break;
	default:
		status = extract_node(placer, record);
	}
	return status < 0 ? placer_fail(placer, err) : 0;
}

static void free_placer(struct sink *sink)
{
	struct placer *placer = (struct placer *)sink;

	placer_drop_file(placer);
	placer_drop_directories(placer);
	inode_table_release(&placer->linkable);
	cursor_release(&placer->cursor);
	buffer_release(&placer->path);
	close_fd(&placer->own_top);
	free(placer);
}

static struct cursor_rules choose_rules(const struct placer *placer)
{
	const struct placer_options *options = &placer->options;
	struct cursor_rules rules = {
		.top = options->dir,
		.root = placer_is_exact(placer) ? options->dir : -1,
		.base = "",
		.skip = options->name ? strlen(options->name) : 0,
		.uid = SAME_OWNER,
		.gid = SAME_OWNER,
	};

	if (options->policy == PLACE_IN_SANDBOX) {
		rules.root = options->root;
		rules.base = options->label;
		if (options->uid != geteuid() || options->gid != getegid()) {
			rules.uid = options->uid;
			rules.gid = options->gid;
		}
	}
	return rules;
}

/* Enter the top directory first, so that symbolic links cannot reach its siblings. */
static int enter_top(struct placer *placer)
{
	struct placer_options *options = &placer->options;

	if (mkdirat(options->dir, options->name, 0755) < 0 && errno != EEXIST)
		return -1;
	options->dir = placer->own_top =
		openat(options->dir, options->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	options->name = NULL;
	return options->dir < 0 ? -1 : 0;
}

int placer_new(const struct placer_options *options, struct sink **sink, struct vitro_error *err)
{
	struct placer *placer = malloc(sizeof(*placer));
	AUTO_SINK struct sink *made = NULL;

	if (!placer)
		return error_no_memory(err);
	*placer = (struct placer){
		.sink = { add, placer_write, placer_move, placer_end_file,
			  placer_settle_directories, free_placer },
		.options = *options,
		.own_top = -1,
		.cursor = CURSOR_INIT(&placer->rules),
		.file = PENDING_FILE_INIT,
	};
	made = &placer->sink;
	if (options->max_entries == 0)
		placer->options.max_entries = PLACER_MAX_ENTRIES;
	if (placer_is_exact(placer) && options->name && enter_top(placer) < 0)
		return placer_fail(placer, err);
	placer->rules = choose_rules(placer);
	*sink = take_pointer(&made);
	return 0;
}
