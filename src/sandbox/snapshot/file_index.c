#include "sandbox/snapshot/file_index.h"

#include <fcntl.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/pending_file.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/change_list.h"
#include "sandbox/files/file_request.h"

#define READ_SIZE (64U << 10)
/* The most tags that fit in one request. */
#define MAX_WANTED 1500000U

static void header_codec(struct wire *wire, void *object)
{
	struct file_index *index = object;

	wire_u64(wire, &index->key.words[0]);
	wire_u64(wire, &index->key.words[1]);
	wire_u64(wire, &index->mark);
	wire_bool(wire, &index->with_image);
}

void file_index_release(struct file_index *index)
{
	for (size_t i = 0; i < index->count; i++)
		free(index->files[i].entry.path);
	free(index->files);
	*index = (struct file_index){ 0 };
}

struct indexed_file *file_index_find(const struct file_index *index, const char *path, size_t size)
{
	return find_by_path(index->files, index->count, sizeof(*index->files), path, size);
}

static int by_path(const void *left, const void *right)
{
	return strcmp(((const struct index_entry *)left)->path,
		      ((const struct index_entry *)right)->path);
}

/* `freeze` may be NULL. */
static int read_entries(struct inbox *inbox, int fd, struct freeze_request *freeze,
			struct file_index *index, struct vitro_error *err)
{
	if (buffer_reserve(&inbox->bytes, READ_SIZE) < 0)
		return error_no_memory(err);
	for (size_t bytes = 0;;) {
		struct indexed_file *file;
		struct frame frame;

		if (inbox_wait(inbox, fd, clock_after_ms(STREAM_TIMEOUT_MS), &frame) < 0)
			return error_set(err, VITRO_E_TRANSPORT, "the list of files was cut short");
		if (frame.type == DIFF_END)
			return 0;
		if (freeze)
			freeze_request_renew(freeze);
		if (!(file = ARRAY_ADD(index->files, index->count)))
			return error_no_memory(err);
		if (frame.type != DIFF_INDEX_ENTRY ||
		    frame_decode(&frame, index_entry_codec, &file->entry) < 0 ||
		    !file->entry.path || file->entry.path[0] != '/')
			return error_set(err, VITRO_E_TRANSPORT,
					 "the sandbox sent an invalid list of files");
		bytes += strlen(file->entry.path);
		if (index->count > CHANGES_MAX_COUNT || bytes > CHANGES_MAX_BYTES)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "there are more than %u files, or %u MiB of their paths",
					 CHANGES_MAX_COUNT, CHANGES_MAX_BYTES >> 20);
	}
}

int file_index_fetch(int control_fd, struct freeze_request *freeze, const struct file_index *since,
		     bool with_snapshots, struct file_index *index, struct vitro_error *err)
{
	struct diff_request request = { since->key, .as_index = true,
					.with_snapshots = with_snapshots,
					.for_commit = index->for_commit,
					.with_image = index->with_image };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	AUTO_INBOX struct inbox inbox = { 0 };

	if (since->count == 0 && getentropy(&request.key, sizeof(request.key)) < 0)
		return error_from_errno(err, "cannot get random bytes");
	index->key = request.key;
	TRY(file_request_open(&transfer, control_fd, FRAME_DIFF, diff_request_codec, &request,
			      err));
	TRY(file_request_finish(&transfer, read_entries(&inbox, transfer.pipe, freeze, index, err),
				err));
	if (index->count > 0)
		qsort(index->files, index->count, sizeof(*index->files), by_path);
	return 0;
}

/* A file that set-up wrote has another stamp than this in any later index, so it counts as new. */
int file_index_from_baseline(int sandbox_dir, struct file_index *index, struct vitro_error *err)
{
	AUTO(change_list_release) struct change_list baseline = { 0 };

	TRY(change_list_load(sandbox_dir, &baseline, err));
	index->key = baseline.key;
	for (size_t i = 0; i < baseline.count; i++) {
		struct change *change = &baseline.changes[i];
		struct indexed_file *file = ARRAY_ADD(index->files, index->count);

		if (!file)
			return error_no_memory(err);
		file->entry = (struct index_entry){
			.path = take_pointer(&change->path),
			.type = S_ISDIR(change->state.mode) ? INDEX_DIRECTORY : INDEX_FILE,
			.stamp = image_stamp(&index->key, &change->state),
		};
	}
	return 0;
}

static struct indexed_file *find_parent(const struct file_index *index, const char *path)
{
	const size_t size = (size_t)(strrchr(path, '/') - path);

	return path[1] ? file_index_find(index, path, size > 0 ? size : 1) : NULL;
}

static void want(const struct file_index *index, struct indexed_file *file)
{
	for (; file && !file->is_wanted;
	     file = file->entry.is_top ? NULL : find_parent(index, file->entry.path))
		file->is_wanted = true;
}

static int add_whiteout(const struct file_index *now, const char *path, struct strlist *whiteouts)
{
	struct indexed_file *parent = find_parent(now, path);

	if (!parent || parent->entry.type != INDEX_DIRECTORY || parent->is_replaced)
		return 0;
	want(now, parent);
	return strlist_add(whiteouts, path);
}

/* An index from a baseline has no inode numbers. */
static bool is_same(const struct index_entry *old, const struct index_entry *now)
{
	return old->type == now->type && old->stamp == now->stamp &&
	       (old->inode == 0 || old->inode == now->inode);
}

/* Adds the inode number of a changed file that has hard links to `linked`. */
static int compare_file(const struct file_index *since, const struct file_index *now,
			struct indexed_file *file, struct buffer *linked, struct strlist *whiteouts)
{
	const struct index_entry *entry = &file->entry;
	const struct indexed_file *old = file_index_find(since, entry->path, strlen(entry->path));
	const struct indexed_file *parent = entry->is_top ? NULL : find_parent(now, entry->path);

	file->is_replaced = (parent && parent->is_replaced) ||
			    (entry->is_opaque && !(old && old->entry.is_opaque));
	if (entry->type == INDEX_FOREIGN ||
	    (!file->is_replaced && old && is_same(&old->entry, entry)))
		return 0;
	if (entry->type == INDEX_WHITEOUT)
		return add_whiteout(now, entry->path, whiteouts);
	want(now, file);
	return entry->is_linked ? buffer_append(linked, &entry->inode, sizeof(entry->inode)) : 0;
}

static void sort_tags(struct buffer *tags)
{
	if (tags->size > 0)
		qsort(tags->data, tags->size / sizeof(uint64_t), sizeof(uint64_t), compare_tags);
}

static int mark_changes(const struct file_index *since, struct file_index *now,
			struct strlist *whiteouts)
{
	AUTO_BUFFER struct buffer linked = { 0 };

	for (size_t i = 0; i < now->count; i++)
		TRY(compare_file(since, now, &now->files[i], &linked, whiteouts));
	/* Renaming a directory moves one name of a file without a change to its ctime. */
	sort_tags(&linked);
	for (size_t i = 0; i < now->count && linked.size > 0; i++)
		if (now->files[i].entry.is_linked &&
		    bsearch(&now->files[i].entry.inode, linked.data, linked.size / sizeof(uint64_t),
			    sizeof(uint64_t), compare_tags))
			want(now, &now->files[i]);
	/* An overlay never uncovers a lower file again, so what has left it is gone. */
	for (size_t i = 0; i < since->count; i++) {
		const struct index_entry *old = &since->files[i].entry;

		if (old->type != INDEX_FOREIGN && !old->is_top &&
		    !file_index_find(now, old->path, strlen(old->path)))
			TRY(add_whiteout(now, old->path, whiteouts));
	}
	return 0;
}

int file_index_compare(const struct file_index *since, struct file_index *now,
		       struct index_changes *changes, struct vitro_error *err)
{
	if (mark_changes(since, now, &changes->whiteouts) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < now->count; i++) {
		const struct index_entry *entry = &now->files[i].entry;
		uint64_t tag;

		if (!now->files[i].is_wanted)
			continue;
		tag = index_tag(&now->key, entry->path, entry->inode);
		if (buffer_append(&changes->wanted, &tag, sizeof(tag)) < 0)
			return error_no_memory(err);
	}
	if (changes->wanted.size > MAX_WANTED * sizeof(uint64_t))
		return error_set(err, VITRO_E_TOO_LARGE, "more than %u files have changed",
				 MAX_WANTED);
	sort_tags(&changes->wanted);
	return 0;
}

static int write_index(int dir, const char *name, const struct file_index *index)
{
	AUTO_PENDING_FILE struct pending_file file = { .fd = -1, .needs_no_cleaner = true };
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(frame_encode(DIFF_HEADER, header_codec, index, &bytes));
	for (size_t i = 0; i < index->count; i++)
		TRY(frame_encode(DIFF_INDEX_ENTRY, index_entry_codec, &index->files[i].entry,
				 &bytes));
	TRY(frame_encode(DIFF_END, NULL, NULL, &bytes));
	TRY(pending_file_open(&file, dir, 0600));
	TRY(write_all(file.fd, bytes.data, bytes.size));
	return pending_file_publish(&file, name, true);
}

int file_index_store(int sandbox_dir, const char *name, const struct file_index *index,
		     struct vitro_error *err)
{
	if (write_index(sandbox_dir, name, index) < 0)
		return error_from_errno(err, "cannot store the index of the sandbox's files");
	return 0;
}

int file_index_load(int sandbox_dir, const char *name, struct file_index *index)
{
	AUTO_CLOSE int fd = openat(sandbox_dir, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_INBOX struct inbox inbox = { 0 };
	struct frame frame;

	if (fd >= 0 && inbox_wait(&inbox, fd, NEVER, &frame) == 0 && frame.type == DIFF_HEADER &&
	    frame_decode(&frame, header_codec, index) == 0 &&
	    read_entries(&inbox, fd, NULL, index, NULL) == 0)
		return 1;
	file_index_release(index);
	return 0;
}
