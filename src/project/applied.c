/*
 * A record is the size of its index, the index, one mark for each file and one for the record, and
 * the files' data. Only the marks ever change.
 */
#include "project/applied.h"

#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/pending_file.h"

#define UNAPPLIED_LINK "unapplied"

struct record_name {
	char text[32];
};

static struct record_name name_of(size_t number)
{
	struct record_name name;

	snprintf(name.text, sizeof(name.text), "applied.%zu", number);
	return name;
}

static void file_codec(struct wire *wire, void *object)
{
	struct applied_file *file = object;

	wire_string(wire, &file->path);
	wire_u32(wire, &file->version.mode);
	wire_u64(wire, &file->version.size);
	wire_string(wire, &file->host_path);
	wire_u32(wire, &file->before.mode);
	wire_u64(wire, &file->before.fingerprint);
	wire_u32(wire, &file->after.mode);
	wire_u64(wire, &file->after.fingerprint);
	wire_u32(wire, &file->source);
}

static void index_codec(struct wire *wire, void *object)
{
	struct applied_record *record = object;

	wire_u64(wire, &record->key.words[0]);
	wire_u64(wire, &record->key.words[1]);
	wire_u64(wire, &record->token);
	WIRE_ARRAY(wire, file_codec, record->files, record->count);
}

static void record_release(struct applied_record *record)
{
	wire_free(index_codec, record);
	if (record->mapping)
		munmap(record->mapping, record->mapping_size);
}

void applied_release(struct applied *applied)
{
	for (size_t i = 0; i < applied->record_count; i++)
		record_release(&applied->records[i]);
	free(applied->records);
	free(applied->files);
	*applied = (struct applied){ 0 };
}

static int parse_record(struct applied_record *record)
{
	const char *bytes = record->mapping;
	const size_t size = record->mapping_size;
	uint64_t index_size;
	size_t at;

	memcpy(&index_size, bytes, sizeof(index_size));
	index_size = le64toh(index_size);
	errno = EPROTO;
	if (index_size > size - sizeof(index_size))
		return -1;
	TRY(wire_decode_stored(index_codec, record, bytes + sizeof(index_size), index_size));
	record->marks_at = sizeof(index_size) + index_size;
	at = record->marks_at + record->count + 1;
	errno = EPROTO;
	if (at > size)
		return -1;
	record->is_closed = bytes[at - 1];
	for (size_t i = 0; i < record->count; i++) {
		struct applied_file *file = &record->files[i];

		if (!file->path || !file->host_path || file->source > record->count ||
		    file->version.size > size - at)
			return -1;
		file->is_done = bytes[record->marks_at + i];
		file->version.data = bytes + at;
		at += file->version.size;
	}
	return 0;
}

/*
 * Records are not synced, so a crash can leave one cut short. It is skipped: with the older base,
 * its files merge as changes that both sides have made.
 */
static int load_record(struct applied *applied, int fd)
{
	AUTO(record_release) struct applied_record record = { .number = applied->next_number };
	struct applied_record *added;
	struct stat st;
	void *mapping;

	TRY(fstat(fd, &st));
	if (st.st_size < (off_t)sizeof(uint64_t))
		return 0;
	mapping = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
		return -1;
	record.mapping = mapping;
	record.mapping_size = (size_t)st.st_size;
	if (parse_record(&record) < 0)
		return errno == ENOMEM ? -1 : 0;
	added = ARRAY_ADD(applied->records, applied->record_count);
	if (!added)
		return -1;
	*added = record;
	record = (struct applied_record){ 0 };
	return 0;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp((*(const struct applied_file *const *)left)->path,
		      (*(const struct applied_file *const *)right)->path);
}

static const struct applied_file **find_file(const struct applied *applied, size_t count,
					     const char *path)
{
	const struct applied_file *wanted = &(struct applied_file){ .path = (char *)path };

	return count ? bsearch(&wanted, applied->files, count, sizeof(void *), compare_paths)
		     : NULL;
}

static int index_record(struct applied *applied, const struct applied_record *record)
{
	const size_t sorted = applied->count;

	for (size_t i = 0; i < record->count; i++) {
		const struct applied_file **slot;

		if (!record->files[i].is_done)
			continue;
		slot = find_file(applied, sorted, record->files[i].path);
		if (!slot && !(slot = array_grow(&applied->files, &applied->count, sizeof(void *))))
			return -1;
		*slot = &record->files[i];
	}
	if (applied->count > sorted)
		qsort(applied->files, applied->count, sizeof(void *), compare_paths);
	return 0;
}

int applied_load(int sandbox_dir, struct applied *applied, struct vitro_error *err)
{
	for (; sandbox_dir >= 0; applied->next_number++) {
		AUTO_CLOSE int fd = openat(sandbox_dir, name_of(applied->next_number).text,
					   O_RDONLY | O_CLOEXEC);

		if (fd < 0 && errno == ENOENT)
			break;
		if (fd < 0 || load_record(applied, fd) < 0)
			return error_from_errno(err, "cannot read the record of what was applied");
	}
	for (size_t i = 0; i < applied->record_count; i++)
		if (index_record(applied, &applied->records[i]) < 0)
			return error_no_memory(err);
	return 0;
}

const struct version *applied_find(const struct applied *applied, const char *path)
{
	const struct applied_file **found = find_file(applied, applied->count, path);

	return found ? &(*found)->version : NULL;
}

size_t applied_count(int sandbox_dir)
{
	size_t count = 0;

	while (faccessat(sandbox_dir, name_of(count).text, F_OK, 0) == 0)
		count++;
	return count;
}

/* The last goes first, so that a kill leaves no gap in the numbers. */
int applied_clear(int sandbox_dir, struct vitro_error *err)
{
	for (size_t count = applied_count(sandbox_dir); count-- > 0;)
		if (unlinkat(sandbox_dir, name_of(count).text, 0) < 0)
			return error_from_errno(err, "cannot remove a record of what was applied");
	return 0;
}

/* The two share the marks, which say what is true of the project whichever of them sets one. */
int applied_copy(int parent_dir, int fork_dir, struct vitro_error *err)
{
	size_t number = 0;

	while (linkat(parent_dir, name_of(number).text, fork_dir, name_of(number).text, 0) == 0)
		number++;
	return errno == ENOENT
		       ? 0
		       : error_from_errno(err, "cannot copy the record of what was applied");
}

static int write_record(int fd, struct applied_record *record)
{
	AUTO_BUFFER struct buffer index = { 0 };
	uint64_t size;

	TRY(wire_encode(index_codec, record, &index));
	size = htole64(index.size);
	record->marks_at = sizeof(size) + index.size;
	/* The marks are written out, so that setting one cannot fail for lack of space. */
	for (size_t i = 0; i <= record->count; i++)
		TRY(buffer_append(&index, "", 1));
	TRY(write_all(fd, &size, sizeof(size)));
	TRY(write_all(fd, index.data, index.size));
	for (size_t i = 0; i < record->count; i++)
		TRY(write_all(fd, record->files[i].version.data, record->files[i].version.size));
	return 0;
}

int applied_record_create(int sandbox_dir, struct applied_record *record, struct vitro_error *err)
{
	AUTO_PENDING_FILE struct pending_file file = { .fd = -1, .needs_no_cleaner = true };

	if (pending_file_open(&file, sandbox_dir, 0600) < 0 || write_record(file.fd, record) < 0 ||
	    pending_file_publish(&file, name_of(record->number).text, false) != 0)
		return error_from_errno(err, "cannot record what is applied");
	return applied_record_open(sandbox_dir, record, err);
}

int applied_record_open(int sandbox_dir, const struct applied_record *record,
			struct vitro_error *err)
{
	const int fd = openat(sandbox_dir, name_of(record->number).text, O_WRONLY | O_CLOEXEC);

	return fd < 0 ? error_from_errno(err, "cannot record what is applied") : fd;
}

int applied_record_mark(int fd, const struct applied_record *record, size_t index,
			struct vitro_error *err)
{
	if (fd >= 0 && pwrite(fd, "\1", 1, (off_t)(record->marks_at + index)) != 1)
		return error_from_errno(err, "cannot record what is applied");
	return 0;
}

int unapplied_recall(int sandbox_dir)
{
	char answer;

	return readlinkat(sandbox_dir, UNAPPLIED_LINK, &answer, 1) == 1 ? answer == 'y' : -1;
}

void unapplied_remember(int sandbox_dir, bool has_unapplied)
{
	if (symlinkat(has_unapplied ? "yes" : "no", sandbox_dir, UNAPPLIED_LINK) < 0)
		unapplied_forget(sandbox_dir);
}

void unapplied_forget(int sandbox_dir)
{
	unlinkat(sandbox_dir, UNAPPLIED_LINK, 0);
}
