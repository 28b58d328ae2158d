#include "transfer/sender.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "transfer/inode_table.h"
#include "transfer/overlay.h"

/* Below this, a copy costs less than the calls that would avoid it. */
#define CHUNK (128U << 10)
#define MAX_MOVE (8U << 20)
#define SECTOR 512

struct sender {
	const struct sender_options *options;
	struct sink *sink;
	struct inode_table linked;
	char *chunk;
};

/* Returns 0 for what is to be left out. */
static int unreadable(const struct sender *sender, const char *path, struct vitro_error *err)
{
	const char *label = sender->options->label;
	bool is_replaced = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;

	if (*path && (is_replaced || (errno == EACCES && sender->options->skip_forbidden)))
		return 0;
	if (!*path)
		return error_from_path(err, "cannot read %s", label);
	return error_from_errno(err, "cannot read %s/%.600s", strcmp(label, "/") ? label : "",
				path);
}

static struct record describe(enum record_type type, const char *path, const struct stat *st)
{
	return (struct record){
		.type = type,
		.path = path,
		.mode = st->st_mode & 07777,
		.uid = st->st_uid,
		.gid = st->st_gid,
		.mtime = st->st_mtim.tv_sec,
		.mtime_ns = (uint32_t)st->st_mtim.tv_nsec,
	};
}

static int send_record(struct sender *sender, const struct record *record, struct vitro_error *err)
{
	TRY(record_check(record, err));
	return sender->sink->add(sender->sink, record, err);
}

static int send_plain(struct sender *sender, enum record_type type, const struct walk_entry *entry,
		      struct vitro_error *err)
{
	const struct record record = describe(type, entry->path, &entry->st);

	return send_record(sender, &record, err);
}

/* Where the file system cannot tell, or the spans run out, the rest counts as data. */
static int find_spans(int fd, struct record *record)
{
	const off_t size = (off_t)record->size;

	for (off_t end = 0; end < size;) {
		off_t start = lseek(fd, end, SEEK_DATA);
		struct span *span = ARRAY_ADD(record->spans, record->span_count);

		if (!span)
			return -1;
		if (start < 0)
			start = errno == ENXIO ? size : end;
		if (start > size)
			start = size;
		end = lseek(fd, start, SEEK_HOLE);
		if (end <= start || end > size || record->span_count == RECORD_MAX_SPANS)
			end = size;
		*span = (struct span){ (uint64_t)start, (uint64_t)(end - start) };
	}
	return 0;
}

/* Returns how many bytes went, which is 0 if the file ends before `offset`. */
static ssize_t send_piece(struct sender *sender, int fd, const char *path, uint64_t offset,
			  uint64_t left, struct vitro_error *err)
{
	struct sink *sink = sender->sink;
	ssize_t size = 0;

	if (sink->move && left >= CHUNK) {
		const struct extent extent = { fd, false, offset,
					       left < MAX_MOVE ? left : MAX_MOVE };

		size = sink->move(sink, &extent, err);
	}
	if (size != 0)
		return size;
	size = TEMP_FAILURE_RETRY(
		pread(fd, sender->chunk, left < CHUNK ? left : CHUNK, (off_t)offset));
	if (size < 0)
		return error_from_errno(err, "cannot read %s%s%.600s", sender->options->label,
					*path ? "/" : "", path);
	if (size > 0)
		TRY(sink->write(sink, offset, sender->chunk, (size_t)size, err));
	return size;
}

/* A file that grows meanwhile is sent as long as it was, and one that shrinks as long as it is. */
static int send_data(struct sender *sender, int fd, const struct record *record,
		     struct vitro_error *err)
{
	const struct span whole = { 0, record->size };
	const struct span *spans = record->span_count > 0 ? record->spans : &whole;
	uint64_t size = record->size;
	struct stat st;

	for (size_t i = 0; i == 0 || i < record->span_count; i++) {
		uint64_t end = spans[i].offset + spans[i].size;

		for (uint64_t offset = spans[i].offset; offset < end && offset < size;) {
			ssize_t sent =
				send_piece(sender, fd, record->path, offset, end - offset, err);

			if (sent < 0)
				return (int)sent;
			if (sent == 0)
				size = offset;
			offset += (uint64_t)sent;
		}
	}
	if (size >= CHUNK && fstat(fd, &st) == 0 && (uint64_t)st.st_size < size)
		size = (uint64_t)st.st_size;
	return sender->sink->end_file(sender->sink, size, err);
}

static int send_open_file(struct sender *sender, int fd, const char *path, const struct stat *st,
			  struct vitro_error *err)
{
	struct record record = describe(RECORD_FILE, path, st);
	int status = 0;

	record.size = (uint64_t)st->st_size;
	record.linked = st->st_nlink > 1;
	if ((record.linked && inode_table_add(&sender->linked, st, path) < 0) ||
	    (st->st_blocks < st->st_size / SECTOR && find_spans(fd, &record) < 0))
		status = error_no_memory(err);
	if (status == 0)
		status = send_record(sender, &record, err);
	if (status == 0)
		status = send_data(sender, fd, &record, err);
	free(record.spans);
	return status;
}

static int send_file(struct sender *sender, const struct walk_entry *entry, struct vitro_error *err)
{
	/* It may have become a FIFO since it was looked at. */
	AUTO_CLOSE int fd = openat(entry->dir, entry->name,
				   O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | O_NOFOLLOW);
	struct record link;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return unreadable(sender, entry->path, err);
	if (!S_ISREG(st.st_mode)) {
		errno = ENOENT;
		return unreadable(sender, entry->path, err);
	}
	link = describe(RECORD_HARD_LINK, entry->path, &st);
	link.target = st.st_nlink > 1 ? inode_table_find(&sender->linked, &st) : NULL;
	if (link.target)
		return send_record(sender, &link, err);
	return send_open_file(sender, fd, entry->path, &st, err);
}

static int send_symlink(struct sender *sender, const struct walk_entry *entry,
			struct vitro_error *err)
{
	struct record record = describe(RECORD_SYMLINK, entry->path, &entry->st);
	char target[PATH_MAX];
	ssize_t size = readlinkat(entry->dir, entry->name, target, sizeof(target) - 1);

	if (size < 0 && errno == EINVAL)
		errno = ENOENT;
	if (size < 0)
		return unreadable(sender, entry->path, err);
	target[size] = '\0';
	record.target = target;
	return send_record(sender, &record, err);
}

static int send_folder(struct sender *sender, const struct walk_entry *entry,
		       struct vitro_error *err)
{
	AUTO_CLOSE int folder = -1;

	TRY(send_plain(sender, RECORD_FOLDER, entry, err));
	/* An overlay takes no notice of the mark on the top of a layer. */
	if (!sender->options->layer || !*entry->path)
		return 0;
	folder = openat(entry->dir, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return folder >= 0 && is_opaque(folder) ? send_plain(sender, RECORD_OPAQUE, entry, err) : 0;
}

static int send_entry(struct sender *sender, const struct walk_entry *entry,
		      enum sender_choice choice, struct vitro_error *err)
{
	if (choice == SEND_NOTHING)
		return 0;
	switch (entry->st.st_mode & S_IFMT) {
	case S_IFREG:
		if (choice == SEND_ALL)
			return send_file(sender, entry, err);
		TRY(send_plain(sender, RECORD_FILE, entry, err));
		return sender->sink->end_file(sender->sink, 0, err);
	case S_IFDIR:
		return send_folder(sender, entry, err);
	case S_IFLNK:
		return send_symlink(sender, entry, err);
	case S_IFIFO:
		return send_plain(sender, RECORD_FIFO, entry, err);
	default:
		if (sender->options->layer && is_whiteout(&entry->st))
			return send_plain(sender, RECORD_WHITEOUT, entry, err);
		return 0;
	}
}

static int send_contents(struct sender *sender, struct walk *walk, struct vitro_error *err)
{
	const struct sender_options *options = sender->options;
	struct walk_entry entry;
	int found;

	while ((found = walk_next(walk, &entry)) > 0) {
		enum sender_choice choice = SEND_ALL;

		if (entry.event == WALK_UNREADABLE) {
			errno = entry.cause;
			TRY(unreadable(sender, entry.path, err));
		} else if (entry.event == WALK_ENTRY) {
			if (options->choose)
				choice = options->choose(options->context, &entry);
			TRY(send_entry(sender, &entry, choice, err));
			if (choice != SEND_ALL)
				walk_skip(walk);
		}
	}
	return found < 0 ? error_from_errno(err, "cannot read all of %s", options->label) : 0;
}

static int send_top(struct sender *sender, int dir, const char *name, struct vitro_error *err)
{
	struct walk_entry top = { .dir = dir, .name = name, .path = "" };
	AUTO_CLOSE int fd = openat(dir, name, O_PATH | O_CLOEXEC | O_NOFOLLOW);
	AUTO_WALK struct walk walk = { 0 };
	mode_t mode;

	if (fd < 0 || fstat(fd, &top.st) < 0)
		return unreadable(sender, "", err);
	mode = top.st.st_mode;
	if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
		return error_set(err, VITRO_E_BAD_INPUT, "%s is not a file, a folder or a link",
				 sender->options->label);
	if (S_ISDIR(mode) && walk_start(&walk, fd, ".") < 0)
		return unreadable(sender, "", err);
	TRY(send_entry(sender, &top, SEND_ALL, err));
	return S_ISDIR(mode) ? send_contents(sender, &walk, err) : 0;
}

int sender_run(int dir, const char *name, const struct sender_options *options, struct sink *sink,
	       struct vitro_error *err)
{
	AUTO_FREE char *chunk = malloc(CHUNK);
	struct sender sender = { .options = options, .sink = sink, .chunk = chunk };
	int status = chunk ? send_top(&sender, dir, name, err) : error_no_memory(err);

	inode_table_release(&sender.linked);
	return status < 0 ? status : sink->finish(sink, err);
}
