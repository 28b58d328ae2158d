#include "proto/log_segments.h"

#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"

#define END_FILE "end"

struct segment_name segment_name(uint64_t offset)
{
	struct segment_name name;

	snprintf(name.text, sizeof(name.text), "%020" PRIu64, offset);
	return name;
}

static int by_offset(const void *left, const void *right)
{
	const struct log_segment *one = left, *other = right;

	return (one->offset > other->offset) - (one->offset < other->offset);
}

static int read_entries(DIR *stream, struct log_segments *segments)
{
	for (;;) {
		const struct dirent *entry;
		struct log_segment *segment;
		uint64_t offset;

		errno = 0;
		entry = readdir(stream);
		if (!entry)
			return errno ? -1 : 0;
		offset = strtoull(entry->d_name, NULL, 10);
		if (strcmp(entry->d_name, segment_name(offset).text) != 0)
			continue;
		segment = ARRAY_ADD(segments->items, segments->count);
		if (!segment)
			return -1;
		segment->offset = offset;
	}
}

int log_segments_list(int logs, struct log_segments *segments)
{
	AUTO_CLOSE int fd = openat(logs, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	int status;

	if (!stream)
		return -1;
	take_fd(&fd);
	status = read_entries(stream, segments);
	closedir(stream);
	if (segments->count > 1)
		qsort(segments->items, segments->count, sizeof(*segments->items), by_offset);
	return status;
}

static uint64_t disk_bytes_of(int dir, const char *name)
{
	struct stat st;

	return fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 ? (uint64_t)st.st_blocks * 512 : 0;
}

uint64_t log_segments_measure(int logs, struct log_segments *segments)
{
	uint64_t total = 0;

	for (size_t i = 0; i < segments->count; i++) {
		struct log_segment *segment = &segments->items[i];

		segment->disk_bytes = disk_bytes_of(logs, segment_name(segment->offset).text);
		total += segment->disk_bytes;
	}
	return total;
}

void log_segments_release(struct log_segments *segments)
{
	free(segments->items);
	*segments = (struct log_segments){ 0 };
}

uint64_t unsegmented_log_bytes(int dir)
{
	return disk_bytes_of(dir, OLD_LOG_FILE) + disk_bytes_of(dir, LOG_FILE);
}

int log_end_create(int logs)
{
	AUTO_CLOSE int file = openat(logs, END_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct stat st;

	if (file < 0 || fstat(file, &st) < 0 || (st.st_size == 0 && log_end_write(file, 0) < 0))
		return -1;
	return take_fd(&file);
}

int log_end_write(int file, uint64_t offset)
{
	const uint64_t stored = htole64(offset);

	return pwrite(file, &stored, sizeof(stored), 0) < 0 ? -1 : 0;
}

int log_end_open(int logs)
{
	return openat(logs, END_FILE, O_RDONLY | O_CLOEXEC);
}

uint64_t log_end_read(int file)
{
	uint64_t stored;

	return pread(file, &stored, sizeof(stored), 0) == sizeof(stored) ? le64toh(stored) : 0;
}
