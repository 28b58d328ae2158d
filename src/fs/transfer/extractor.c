#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "fs/path.h"
#include "fs/remove.h"
#include "fs/transfer/extractor_internal.h"

int extractor_fail(const struct extractor *extractor, struct vitro_error *err)
{
	const char *label = extractor->options.label;
	const char *below = buffer_text(&extractor->path) + extractor->rules.skip;
	const char *slash = *below && *below != '/' && strcmp(label, "/") != 0 ? "/" : "";

	if (errno == ELOOP)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "cannot write %s%s%.600s: the path contains a symbolic link",
				 label, slash, below);
	if (errno == EROFS && extractor->options.policy == EXTRACT_IN_SANDBOX)
		return with_hint(
			error_set(err, VITRO_E_IO, "cannot write %s%s%.600s: it is read-only",
				  label, slash, below),
			err, "copy to the working directory, /tmp, a --tmpfs or a :rw mount");
	return error_from_errno(err, "cannot write %s%s%.600s", label, slash, below);
}

int extractor_check_replaceable(const struct extractor *extractor)
{
	struct stat st;

	if (fstatat(extractor->dir, extractor->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	errno = S_ISDIR(st.st_mode) ? EISDIR : EEXIST;
	return S_ISDIR(st.st_mode) || S_ISCHR(st.st_mode) || S_ISBLK(st.st_mode) ? -1 : 0;
}

/* Returns the name under which to create an entry whose own name is taken, or NULL. */
static const char *begin_replacing(struct extractor *extractor)
{
	if (extractor_is_exact(extractor))
		return remove_tree(extractor->dir, extractor->name) < 0 ? NULL : extractor->name;
	if (extractor_check_replaceable(extractor) < 0)
		return NULL;
	return pending_file_reserve(&extractor->file, extractor->dir);
}

static int end_replacing(struct extractor *extractor)
{
	return extractor_is_exact(extractor)
		       ? 0
		       : pending_file_rename(&extractor->file, extractor->name);
}

int extractor_seek_parent(struct cursor *cursor, const char *path, bool make, const char **name)
{
	const char *last = path_last_name(path);

	*name = *path ? last : ".";
	return cursor_seek(cursor, path, last > path ? (size_t)(last - path) - 1 : 0, make);
}

static int join_path(const struct extractor *extractor, const char *path, struct buffer *out)
{
	const char *top = extractor->options.name ? extractor->options.name : "";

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
static int extract_node(struct extractor *extractor, const struct record *record)
{
	const struct attributes *attributes = &extractor->attributes;

	if (make_node(extractor->dir, extractor->name, record) < 0) {
		const char *name = errno == EEXIST ? begin_replacing(extractor) : NULL;

		if (!name)
			return -1;
		TRY(make_node(extractor->dir, name, record));
		TRY(end_replacing(extractor));
	}
	/*
	 * This would follow a symbolic link, but nobody else can reach a layer during extraction.
	 */
	if (record->type == RECORD_FIFO && extractor_is_exact(extractor))
		TRY(fchmodat(extractor->dir, extractor->name, record->mode & 0777, 0));
	TRY(set_owner(extractor->dir, extractor->name, attributes->uid, attributes->gid));
	return set_mtime(extractor->dir, extractor->name, attributes->mtime);
}

static int link_to(struct extractor *extractor, int dir, const char *name, const struct stat *st)
{
	const char *new_name;
	struct stat old;

	if (linkat(dir, name, extractor->dir, extractor->name, 0) == 0)
		return 0;
	if (errno != EEXIST ||
	    fstatat(extractor->dir, extractor->name, &old, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (is_same_file(&old, st))
		return 0;
	new_name = begin_replacing(extractor);
	if (!new_name)
		return -1;
	if (linkat(dir, name, extractor->dir, new_name, 0) == 0)
		return end_replacing(extractor);
	/* The caller may go on to make a copy. */
	pending_file_release(&extractor->file);
	return -1;
}

static int extract_hard_link(struct extractor *extractor, const struct record *record,
			     struct vitro_error *err)
{
	AUTO_CURSOR struct cursor cursor = CURSOR_INIT(&extractor->rules);
	AUTO_BUFFER struct buffer target = { 0 };
	const char *name;
	struct stat st;
	int dir;

	if (join_path(extractor, record->target, &target) < 0)
		return error_no_memory(err);
	dir = extractor_seek_parent(&cursor, target.data, false, &name);
	if (dir < 0 && (errno == ENOMEM || errno == EMFILE))
		return extractor_fail(extractor, err);
	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode) ||
	    (extractor->options.policy == EXTRACT_ON_HOST &&
	     !inode_table_find(&extractor->linkable, &st)))
		return error_set(
			err, VITRO_E_BAD_INPUT,
			"%.400s is a hard link to %.400s, which is not among the copied files",
			record->path, record->target);
	if (link_to(extractor, dir, name, &st) == 0)
		return 0;
	/* The two paths are on different mounts, or the file system cannot make the hard link. */
	if (S_ISREG(st.st_mode) && (errno == EXDEV || errno == EPERM || errno == EMLINK))
		return extractor_copy_file(extractor, dir, name, err);
	return extractor_fail(extractor, err);
}

static struct attributes choose_attributes(const struct extractor *extractor,
					   const struct record *record)
{
	bool exact = extractor_is_exact(extractor);

	return (struct attributes){
		.uid = exact ? record->uid : extractor->rules.uid,
		.gid = exact ? record->gid : extractor->rules.gid,
		.mode = exact ? record->mode : record->mode & ~(mode_t)(S_ISUID | S_ISGID),
		.mtime = { record->mtime, record->mtime_ns },
	};
}

static int check_record(struct extractor *extractor, const struct record *record,
			struct vitro_error *err)
{
	const struct extractor_options *options = &extractor->options;
	bool is_directory = record->type == RECORD_DIRECTORY || record->type == RECORD_OPAQUE;

	TRY(record_check(record, err));
	if (++extractor->entries > options->max_entries)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "there are more than %" PRIu64 " files for %s",
				 options->max_entries, options->label);
	if (!extractor_is_exact(extractor) &&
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
	struct extractor *extractor = (struct extractor *)sink;
	int status;

	TRY(check_record(extractor, record, err));
	if (record->type == RECORD_FIFO && extractor->options.policy == EXTRACT_ON_HOST)
		return 0;
	if (join_path(extractor, record->path, &extractor->path) < 0)
		return error_no_memory(err);
	extractor->attributes = choose_attributes(extractor, record);
	extractor->dir = extractor_seek_parent(&extractor->cursor, extractor->path.data, true,
					       &extractor->name);
	if (extractor->dir < 0)
		return extractor_fail(extractor, err);
	TRY(extractor_note_entry(extractor, err));
	switch (record->type) {
	case RECORD_FILE:
		return extractor_begin_file(extractor, record, err);
	case RECORD_DIRECTORY:
		return extractor_add_directory(extractor, record, err);
	case RECORD_HARD_LINK:
		return extract_hard_link(extractor, record, err);
	case RECORD_WHITEOUT:
		status = extractor_add_whiteout(extractor);
		break;
	case RECORD_OPAQUE:
		status = extractor_add_opaque(extractor);
		break;
	default:
		status = extract_node(extractor, record);
	}
	return status < 0 ? extractor_fail(extractor, err) : 0;
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	TRY(extractor_finish_directories(sink, err));
	strlist_release(&((struct extractor *)sink)->created);
	return 0;
}

static void free_extractor(struct sink *sink)
{
	struct extractor *extractor = (struct extractor *)sink;

	extractor_drop_file(extractor);
	extractor_drop_directories(extractor);
	extractor_undo(extractor);
	inode_table_release(&extractor->linkable);
	cursor_release(&extractor->cursor);
	buffer_release(&extractor->path);
	close_fd(&extractor->own_top);
	free(extractor);
}

static struct cursor_rules choose_rules(const struct extractor *extractor)
{
	const struct extractor_options *options = &extractor->options;
	struct cursor_rules rules = {
		.top = options->dir,
		.root = extractor_is_exact(extractor) ? options->dir : -1,
		.base = "",
		.skip = options->name ? strlen(options->name) : 0,
		.uid = SAME_OWNER,
		.gid = SAME_OWNER,
		.marks_implicit = options->marks_implicit,
	};

	if (options->policy == EXTRACT_IN_SANDBOX) {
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
static int enter_top(struct extractor *extractor)
{
	struct extractor_options *options = &extractor->options;

	if (mkdirat(options->dir, options->name, 0755) < 0 && errno != EEXIST)
		return -1;
	options->dir = extractor->own_top =
		openat(options->dir, options->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	options->name = NULL;
	return options->dir < 0 ? -1 : 0;
}

int extractor_new(const struct extractor_options *options, struct sink **sink,
		  struct vitro_error *err)
{
	struct extractor *extractor = malloc(sizeof(*extractor));
	AUTO_SINK struct sink *made = NULL;

	if (!extractor)
		return error_no_memory(err);
	*extractor = (struct extractor){
		.sink = { add, extractor_write, extractor_move, extractor_end_file, finish,
			  free_extractor },
		.options = *options,
		.own_top = -1,
		.cursor = CURSOR_INIT(&extractor->rules),
		.file = PENDING_FILE_INIT,
	};
	made = &extractor->sink;
	if (options->max_entries == 0)
		extractor->options.max_entries = EXTRACTOR_MAX_ENTRIES;
	if (extractor_is_exact(extractor) && options->name && enter_top(extractor) < 0)
		return extractor_fail(extractor, err);
	extractor->rules = choose_rules(extractor);
	*sink = take_pointer(&made);
	return 0;
}
