#include "workflow/audit/attribution/write_log.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* How many times a file is followed to another name. */
#define MAX_RENAMES 16

static int compare_entries(const void *left, const void *right)
{
	const struct write_entry *a = left, *b = right;
	const int order = strcmp(a->path, b->path);

	return order ? order : (a->write > b->write) - (a->write < b->write);
}

void write_log_release(struct write_log *log)
{
	free(log->entries);
	*log = (struct write_log){ 0 };
}

/* Returns how many entries are for an earlier path, or for this one and before `at_ns`. */
static size_t count_before(const struct write_log *log, const char *path, size_t size,
			   uint64_t at_ns)
{
	size_t low = 0;

	for (size_t high = log->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		const struct write_entry *entry = &log->entries[middle];
		const int order = strncmp(entry->path, path, size);

		if (order < 0 ||
		    (order == 0 && !entry->path[size] && entry->write->by.at_ns < at_ns))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct write_log find_between(const struct write_log *log, const char *path, size_t size,
				     uint64_t from_ns, uint64_t to_ns)
{
	const size_t first = count_before(log, path, size, from_ns);
	const size_t end = count_before(log, path, size, to_ns);

	return end > first ? (struct write_log){ log->entries + first, end - first }
			   : (struct write_log){ 0 };
}

struct write_log write_log_find(const struct write_log *log, const char *path, size_t size)
{
	return find_between(log, path, size, 0, UINT64_MAX);
}

const struct seen_write *write_log_any_below(const struct write_log *log, const char *directory)
{
	char start[PATH_MAX];
	const size_t size = (size_t)snprintf(start, sizeof(start), "%s/", directory);
	const size_t first = size < sizeof(start) ? count_before(log, start, size, 0) : log->count;

	return first < log->count && strncmp(log->entries[first].path, start, size) == 0
		       ? log->entries[first].write
		       : NULL;
}

/* A write that bears on a file, through its own name or that of a directory above it. */
struct step {
	const struct seen_write *write;
	size_t size; /* of the part of the path that the write names */
};

static bool is_source(const struct write_entry *entry)
{
	return entry->path == entry->write->source;
}

static size_t parent_size(const char *path, size_t size)
{
	const char *slash = memrchr(path, '/', size);

	return slash ? (size_t)(slash - path) : 0;
}

static struct step last_arrival(const struct write_log *log, const char *path, uint64_t at_ns)
{
	struct step last = { 0 };

	for (size_t size = strlen(path); size > 0; size = parent_size(path, size)) {
		const struct write_log found = find_between(log, path, size, 0, at_ns);

		for (size_t i = found.count; i-- > 0;) {
			const struct seen_write *write = found.entries[i].write;

			if (is_source(&found.entries[i]) || write->kind == WRITE_MODE ||
			    (path[size] && write->kind != WRITE_RENAME))
				continue;
			if (!last.write || write > last.write)
				last = (struct step){ write, size };
			break;
		}
	}
	return last;
}

static struct step first_departure(const struct write_log *log, const char *path, uint64_t at_ns)
{
	struct step first = { 0 };

	for (size_t size = strlen(path); size > 0; size = parent_size(path, size)) {
		const struct write_log found = find_between(log, path, size, at_ns + 1, UINT64_MAX);

		for (size_t i = 0; i < found.count; i++) {
			const struct seen_write *write = found.entries[i].write;

			if (write->kind == WRITE_RENAME ? !is_source(&found.entries[i])
							: write->kind != WRITE_DELETE || path[size])
				continue;
			if (!first.write || write < first.write)
				first = (struct step){ write, size };
			break;
		}
	}
	return first;
}

/* Replaces the first `size` bytes of `path`. */
static bool replace_start(char path[PATH_MAX], size_t size, const char *start)
{
	char joined[PATH_MAX];

	if (snprintf(joined, sizeof(joined), "%s%s", start, path + size) >= PATH_MAX)
		return false;
	stpcpy(path, joined);
	return true;
}

const struct seen_write *write_log_origin(const struct write_log *log, const char *path,
					  uint64_t at_ns)
{
	char name[PATH_MAX] = "";

	for (int i = 0; i < MAX_RENAMES && (i > 0 || replace_start(name, 0, path)); i++) {
		const struct step step = last_arrival(log, name, at_ns);

		if (!step.write || !step.write->source)
			return step.write && step.write->kind == WRITE_CONTENTS ? step.write : NULL;
		if (i + 1 == MAX_RENAMES || !replace_start(name, step.size, step.write->source))
			return step.write;
		at_ns = step.write->by.at_ns;
	}
	return NULL;
}

const struct seen_write *write_log_deletion(const struct write_log *log, const char *path,
					    uint64_t at_ns)
{
	char name[PATH_MAX] = "";

	for (int i = 0; i < MAX_RENAMES && (i > 0 || replace_start(name, 0, path)); i++) {
		const struct step step = first_departure(log, name, at_ns);

		/* A file that is moved this often counts as gone. */
		if (!step.write || step.write->kind == WRITE_DELETE || i + 1 == MAX_RENAMES ||
		    !replace_start(name, step.size, step.write->path))
			return step.write;
		at_ns = step.write->by.at_ns;
	}
	return NULL;
}

static bool is_written_through(const struct write_log *log, const struct seen_write *link)
{
	uint64_t at_ns = link->by.at_ns;
	char name[PATH_MAX] = "";

	for (int i = 0; i < MAX_RENAMES && (i > 0 || replace_start(name, 0, link->path)); i++) {
		const struct step step = first_departure(log, name, at_ns);
		const struct write_log found =
			find_between(log, name, strlen(name), at_ns,
				     step.write ? step.write->by.at_ns : UINT64_MAX);

		for (size_t j = 0; j < found.count; j++)
			if (found.entries[j].write->kind == WRITE_CONTENTS)
				return true;
		if (!step.write || step.write->kind == WRITE_DELETE ||
		    !replace_start(name, step.size, step.write->path))
			return false;
		at_ns = step.write->by.at_ns;
	}
	return true;
}

int write_log_build(struct write_log *log, const struct observations *seen)
{
	size_t count;

	log->entries = calloc(2 * seen->write_count + 1, sizeof(*log->entries));
	if (!log->entries)
		return -1;
	for (size_t i = 0; i < seen->write_count; i++) {
		const struct seen_write *write = &seen->writes[i];

		log->entries[log->count++] = (struct write_entry){ write->path, write };
		if (write->source && write->kind == WRITE_RENAME)
			log->entries[log->count++] = (struct write_entry){ write->source, write };
	}
	qsort(log->entries, log->count, sizeof(*log->entries), compare_entries);
	count = log->count;
	for (const struct seen_write *at = seen->writes;
	     at && at < seen->writes + seen->write_count; at++)
		if (at->source && at->kind == WRITE_LINK && is_written_through(log, at))
			log->entries[count++] = (struct write_entry){ at->source, at };
	if (count > log->count)
		qsort(log->entries, count, sizeof(*log->entries), compare_entries);
	log->count = count;
	return 0;
}
