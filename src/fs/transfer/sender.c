#include "fs/transfer/sender.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "fs/transfer/checksum.h"
#include "fs/transfer/inode_table.h"
#include "fs/transfer/overlay.h"

/* Below this, a copy costs less than the calls that would avoid it. */
#define CHUNK (128U << 10)
#define MAX_MOVE (8U << 20)
#define SECTOR 512
/* How many times a small file is read while waiting for two reads to agree. */
#define TRIES 100

struct sender {
	const struct sender_options *options;
	struct sink *sink;
	struct inode_table linked;
	char *chunk; /* room for two */
};

/* If an entry cannot be examined, its directory denies access, so that owner counts. */
static bool is_owned_by_us(const struct walk_entry *entry)
{
	struct stat st;

	return (fstatat(entry->dir, entry->name, &st, AT_SYMLINK_NOFOLLOW) < 0 &&
		fstat(entry->dir, &st) < 0) ||
	       st.st_uid == geteuid();
}

static int cannot_read(const struct sender *sender, const char *path, struct vitro_error *err)
{
	const char *label = sender->options->label;

	if (!*path)
		return error_from_path(err, "cannot read %s", label);
	return error_from_errno(err, "cannot read %s/%.600s", strcmp(label, "/") ? label : "",
				path);
}

/* Returns 0 if the entry should be skipped. */
static int unreadable(const struct sender *sender, const struct walk_entry *entry,
		      struct vitro_error *err)
{
	const struct sender_options *options = sender->options;

	if (*entry->path && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!*entry->path || errno != EACCES || !options->skip_forbidden)
		return cannot_read(sender, entry->path, err);
	if (!options->fails_on_own || !is_owned_by_us(entry))
		return 0;
	errno = EACCES;
	return with_hint(cannot_read(sender, entry->path, err), err,
			 "make it readable with chmod, or remove it");
}

static int send_record(struct sender *sender, const struct record *record, struct vitro_error *err)
{
	const char *prefix = sender->options->prefix;
	AUTO_FREE char *path = NULL, *target = NULL;
	struct record moved = *record;

	if (prefix && *prefix) {
		moved.path = path =
			format_text("%s%s%s", prefix, *record->path ? "/" : "", record->path);
		if (record->type == RECORD_HARD_LINK)
			moved.target = target = format_text("%s/%s", prefix, record->target);
		if (!path || (record->type == RECORD_HARD_LINK && !target))
			return error_no_memory(err);
	}
	TRY(record_check(&moved, err));
	return sender->sink->add(sender->sink, &moved, err);
}

static int read_xattrs(const struct sender *sender, int fd, struct record *record,
		       struct vitro_error *err)
{
	if (sender->options->keeps_xattrs && xattrs_read(fd, &record->xattrs) < 0)
		return cannot_read(sender, record->path, err);
	return 0;
}

static int send_plain(struct sender *sender, enum record_type type, const struct walk_entry *entry,
		      struct vitro_error *err)
{
	const struct record record = record_from_stat(type, entry->path, &entry->st);

	return send_record(sender, &record, err);
}

/*
 * Holes of up to `gap` bytes count as data, and so does the rest where the file system cannot tell.
 * Returns how many bytes of holes that makes. There is one span too many if they did not fit.
 */
static int64_t find_spans(int fd, off_t gap, struct record *record)
{
	const off_t size = (off_t)record->size;
	struct span *span = NULL;
	int64_t filled = 0;

	record->span_count = 0;
	free(take_pointer(&record->spans));
	for (off_t end = 0; end < size && record->span_count <= RECORD_MAX_SPANS;) {
		off_t start = lseek(fd, end, SEEK_DATA);

		if (start < 0)
			start = errno == ENXIO ? size : end;
		if (start > size)
			start = size;
		if (span && start - end <= gap)
			filled += start - end;
		else if ((span = ARRAY_ADD(record->spans, record->span_count)))
			span->offset = (uint64_t)start;
		else
			return -1;
		end = lseek(fd, start, SEEK_HOLE);
		if (end <= start || end > size)
			end = size;
		span->size = (uint64_t)end - span->offset;
	}
	return filled;
}

/* If a file has too many spans for a record, its smallest holes are given up. */
static int choose_spans(const struct sender *sender, int fd, struct record *record,
			struct vitro_error *err)
{
	for (off_t gap = 0;; gap = gap ? 4 * gap : 4096) {
		const int64_t filled = find_spans(fd, gap, record);

		if (filled < 0)
			return error_no_memory(err);
		if (filled > (int64_t)RECORD_MAX_FILLED)
			return file_is_too_sparse(*record->path ? record->path
								: sender->options->label,
						  "its data is in too many pieces", err);
		if (record->span_count <= RECORD_MAX_SPANS)
			return 0;
	}
}

/* A file that is being sent. */
struct source {
	int fd;
	struct stat st;
	struct record record;
};

static void source_release(struct source *source)
{
	close_fd(&source->fd);
	free(source->record.spans);
	xattrs_release(&source->record.xattrs);
}

static bool may_have_holes(const struct stat *st)
{
	return st->st_blocks < st->st_size / SECTOR;
}

static int changed(const struct sender *sender, const struct source *source,
		   struct vitro_error *err)
{
	return file_has_changed(sender->options->label, source->record.path, err);
}

static int describe_file(struct sender *sender, struct source *source, uint64_t size,
			 struct vitro_error *err)
{
	struct record *record = &source->record;

	*record = record_from_stat(RECORD_FILE, record->path, &source->st);
	record->size = size;
	record->linked = source->st.st_nlink > 1;
	if (record->linked && inode_table_add(&sender->linked, &source->st, record->path) < 0)
		return error_no_memory(err);
	return read_xattrs(sender, source->fd, record, err);
}

/* Returns how many bytes were read, which is 0 if the file ends before `offset`. */
static ssize_t read_chunk(struct sender *sender, const struct source *source, struct span span,
			  struct sink *sink, struct checksum *checksum, struct vitro_error *err)
{
	ssize_t size = 0;

	if (sink && sink->move && span.size >= CHUNK) {
		const struct extent extent = { source->fd, false, span.offset,
					       span.size < MAX_MOVE ? span.size : MAX_MOVE };

		size = sink->move(sink, &extent, err);
	}
	if (size != 0)
		return size;
	size = TEMP_FAILURE_RETRY(pread(source->fd, sender->chunk,
					span.size < CHUNK ? span.size : CHUNK, (off_t)span.offset));
	if (size < 0)
		return cannot_read(sender, source->record.path, err);
	checksum_add(checksum, span.offset, sender->chunk, (size_t)size);
	if (sink && size > 0)
		TRY(sink->write(sink, span.offset, sender->chunk, (size_t)size, err));
	return size;
}

/* `sink` may be NULL. Data that it takes through move() is not checksummed. */
static int read_data(struct sender *sender, const struct source *source, struct sink *sink,
		     struct checksum *checksum, struct vitro_error *err)
{
	const struct record *record = &source->record;

	for (size_t i = 0; i == 0 || i < record->span_count; i++) {
		struct span span =
			record->spans ? record->spans[i] : (struct span){ 0, record->size };

		while (span.size > 0) {
			const ssize_t size = read_chunk(sender, source, span, sink, checksum, err);

			if (size <= 0)
				return size < 0 ? (int)size : changed(sender, source, err);
			span.offset += (uint64_t)size;
			span.size -= (uint64_t)size;
		}
	}
	return 0;
}

static bool is_unmodified(const struct source *source)
{
	struct stat st;

	return fstat(source->fd, &st) == 0 && st.st_size == source->st.st_size &&
	       !is_earlier(source->st.st_ctim, st.st_ctim);
}

/*
 * The file is read twice, because timestamps miss writes through a mapping and writes in progress,
 * and cannot tell a growing log from a rewritten file. Timestamps are relied on only for what is
 * not read: holes, and data that the sink moves.
 */
static int send_large_file(struct sender *sender, struct source *source, struct vitro_error *err)
{
	struct record *record = &source->record;
	struct sink *sink = sender->sink;
	struct checksum first = { 0 }, second = { 0 };

	TRY(describe_file(sender, source, (uint64_t)source->st.st_size, err));
	if (may_have_holes(&source->st))
		TRY(choose_spans(sender, source->fd, record, err));
	TRY(send_record(sender, record, err));
	TRY(read_data(sender, source, sink, &first, err));
	if (!sink->move) {
		TRY(read_data(sender, source, NULL, &second, err));
		if (!checksum_equal(&first, &second))
			return changed(sender, source, err);
	}
	if ((sink->move || record_data_size(record) < record->size) && !is_unmodified(source))
		return changed(sender, source, err);
	return sink->end_file(sink, record->size, err);
}

/* Reads up to `size` bytes. A read that ends at the size reported by stat is the last. */
static ssize_t read_start(const struct source *source, char *bytes, size_t size)
{
	size_t done = 0;
	ssize_t got;

	do {
		got = TEMP_FAILURE_RETRY(pread(source->fd, bytes + done, size - done, (off_t)done));
		done += got > 0 ? (size_t)got : 0;
	} while (got > 0 && done < size && done != (size_t)source->st.st_size);
	return got < 0 ? -1 : (ssize_t)done;
}

static int send_small_file(struct sender *sender, struct source *source, size_t size,
			   struct vitro_error *err)
{
	TRY(describe_file(sender, source, size, err));
	TRY(send_record(sender, &source->record, err));
	if (size > 0)
		TRY(sender->sink->write(sender->sink, 0, sender->chunk, size, err));
	return sender->sink->end_file(sender->sink, size, err);
}

/* Nothing of a small file is sent until two reads agree, so it can be tried again. */
static int send_open_file(struct sender *sender, struct source *source, struct vitro_error *err)
{
	char *const first = sender->chunk;
	char *const second = sender->chunk + CHUNK;

	for (int tries = 0; tries < TRIES; tries++) {
		ssize_t size;

		if (source->st.st_size >= (off_t)CHUNK)
			return send_large_file(sender, source, err);
		size = read_start(source, first, CHUNK);
		if (size == source->st.st_size && may_have_holes(&source->st))
			return send_large_file(sender, source, err);
		if (size < 0 || (size != source->st.st_size && fstat(source->fd, &source->st) < 0))
			return cannot_read(sender, source->record.path, err);
		if (size == 0 ||
		    (size < (ssize_t)CHUNK && read_start(source, second, (size_t)size) == size &&
		     memcmp(first, second, (size_t)size) == 0))
			return send_small_file(sender, source, (size_t)size, err);
	}
	return changed(sender, source, err);
}

static int send_file(struct sender *sender, const struct walk_entry *entry, struct vitro_error *err)
{
	AUTO(source_release) struct source source = { .record.path = entry->path };
	struct record link;

	/* It may have become a FIFO since it was looked at. */
	source.fd = openat(entry->dir, entry->name,
			   O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | O_NOFOLLOW);
	if (source.fd < 0 || fstat(source.fd, &source.st) < 0)
		return unreadable(sender, entry, err);
	if (!S_ISREG(source.st.st_mode)) {
		errno = ENOENT;
		return unreadable(sender, entry, err);
	}
	link = record_from_stat(RECORD_HARD_LINK, entry->path, &source.st);
	link.target = source.st.st_nlink > 1 ? inode_table_find(&sender->linked, &source.st) : NULL;
	return link.target ? send_record(sender, &link, err) : send_open_file(sender, &source, err);
}

static int send_symlink(struct sender *sender, const struct walk_entry *entry,
			struct vitro_error *err)
{
	struct record record = record_from_stat(RECORD_SYMLINK, entry->path, &entry->st);
	char target[PATH_MAX];
	ssize_t size = readlinkat(entry->dir, entry->name, target, sizeof(target) - 1);

	if (size < 0 && errno == EINVAL)
		errno = ENOENT;
	if (size < 0)
		return unreadable(sender, entry, err);
	target[size] = '\0';
	record.target = target;
	return send_record(sender, &record, err);
}

static int send_directory(struct sender *sender, const struct walk_entry *entry,
			  struct vitro_error *err)
{
	const struct sender_options *options = sender->options;
	AUTO(source_release)
	struct source source = { -1, .record = record_from_stat(RECORD_DIRECTORY, entry->path,
								&entry->st) };

	if (options->layer || options->keeps_xattrs)
		source.fd = openat(entry->dir, entry->name,
				   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	TRY(read_xattrs(sender, source.fd, &source.record, err));
	TRY(send_record(sender, &source.record, err));
	/* overlayfs ignores the opaque attribute on the root of a layer. */
	return options->layer && *entry->path && source.fd >= 0 && is_opaque(source.fd)
		       ? send_plain(sender, RECORD_OPAQUE, entry, err)
		       : 0;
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
		return send_directory(sender, entry, err);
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
			TRY(unreadable(sender, &entry, err));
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
		return unreadable(sender, &top, err);
	mode = top.st.st_mode;
	if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "%s is not a file, a directory or a symbolic link",
				 sender->options->label);
	if (S_ISDIR(mode) && walk_start(&walk, fd, ".") < 0)
		return unreadable(sender, &top, err);
	TRY(send_entry(sender, &top, SEND_ALL, err));
	return S_ISDIR(mode) ? send_contents(sender, &walk, err) : 0;
}

int sender_run(int dir, const char *name, const struct sender_options *options, struct sink *sink,
	       struct vitro_error *err)
{
	AUTO_FREE char *chunk = malloc(2 * (size_t)CHUNK);
	struct sender sender = { .options = options, .sink = sink, .chunk = chunk };
	int status = chunk ? send_top(&sender, dir, name, err) : error_no_memory(err);

	inode_table_release(&sender.linked);
	return status < 0 || options->prefix ? status : sink->finish(sink, err);
}
