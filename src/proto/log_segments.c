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

static int is_segment(const struct dirent *entry)
{
	return strcmp(entry->d_name, segment_name(strtoull(entry->d_name, NULL, 10)).text) == 0;
}

/* The names have a fixed width, so they sort as their offsets do. */
static int by_name(const struct dirent **left, const struct dirent **right)
{
	return strcmp((*left)->d_name, (*right)->d_name);
}

int log_segments_list(int logs, struct log_segments *segments)
{
	AUTO_FREE struct dirent **entries = NULL;
	const int count = scandirat(logs, ".", &entries, is_segment, by_name);
	int status = count < 0 ? -1 : 0;

	for (int i = 0; i < count; i++) {
		struct log_segment *segment = ARRAY_ADD(segments->items, segments->count);

		if (segment)
			segment->offset = strtoull(entries[i]->d_name, NULL, 10);
		else
			status = -1;
		free(entries[i]);
	}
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
