#include "workflow/repro/corpus.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text/quantity.h"
#include "fs/path.h"
#include "fs/walk.h"

#define READ_SIZE (64U << 10)

void corpus_release(struct corpus *corpus)
{
	for (size_t i = 0; i < corpus->count; i++) {
		if (corpus->entries[i].kept)
			buffer_release(corpus->entries[i].kept);
		free(corpus->entries[i].kept);
	}
	buffer_release(&corpus->names);
	free(corpus->entries);
}

static int add_entry(struct corpus *corpus, const char *path, const char *below, int cause)
{
	struct corpus_entry *entry = ARRAY_ADD(corpus->entries, corpus->count);
	const bool needs_slash = below[0] && path[strlen(path) - 1] != '/';

	if (!entry)
		return -1;
	*entry = (struct corpus_entry){ .name = corpus->names.size,
					.cause = cause,
					.was_named = !below[0] };
	TRY(buffer_printf(&corpus->names, "%s%s%s", path, needs_slash ? "/" : "", below));
	return buffer_append(&corpus->names, "", 1);
}

static int compare_entries(const void *left, const void *right, void *names)
{
	const struct corpus_entry *a = left, *b = right;

	return strcmp((char *)names + a->name, (char *)names + b->name);
}

static int add_directory(struct corpus *corpus, const char *path, int dir)
{
	AUTO_WALK struct walk walk = { 0 };
	const size_t first = corpus->count;
	struct walk_entry entry;
	int found;

	if (walk_start(&walk, dir, ".") < 0)
		return add_entry(corpus, path, "", errno);
	while ((found = walk_next(&walk, &entry)) > 0) {
		if (entry.event == WALK_ENTRY && is_same_file(&entry.st, &corpus->left_out))
			continue;
		if (entry.event == WALK_UNREADABLE)
			TRY(add_entry(corpus, path, entry.path, entry.cause));
		else if (entry.event == WALK_ENTRY && !S_ISDIR(entry.st.st_mode))
			TRY(add_entry(corpus, path, entry.path, 0));
		else if (entry.event == WALK_ENTRY && entry.name[0] == '.')
			walk_skip(&walk);
	}
	if (corpus->count > first)
		qsort_r(corpus->entries + first, corpus->count - first, sizeof(*corpus->entries),
			compare_entries, corpus->names.data);
	return found;
}

int corpus_add(struct corpus *corpus, const char *path, struct vitro_error *err)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if ((dir < 0 ? add_entry(corpus, path, "", 0) : add_directory(corpus, path, dir)) < 0)
		return error_from_errno(err, "cannot list %s", path);
	return 0;
}

int corpus_adopt_name(struct corpus *corpus, size_t index, const char *path)
{
	const size_t offset = corpus->names.size;
	struct stat own, other;

	if (index >= corpus->count || strcmp(path, corpus_name(corpus, index)) == 0 ||
	    stat(corpus_name(corpus, index), &own) < 0 || stat(path, &other) < 0 ||
	    !is_same_file(&own, &other))
		return 0;
	TRY(buffer_append(&corpus->names, path, strlen(path) + 1));
	corpus->entries[index].name = offset;
	return 0;
}

static int read_all(int fd, int cancel_fd, struct buffer *bytes)
{
	while (bytes->size <= MAX_INPUT_BYTES) {
		ssize_t got;

		TRY(wait_for_input(fd, cancel_fd));
		got = read_append(fd, READ_SIZE, bytes);
		if (got == 0 || (got < 0 && errno != EAGAIN))
			return (int)got;
	}
	return 0;
}

int corpus_read(const struct corpus *corpus, size_t index, int cancel_fd, struct buffer *bytes,
		struct vitro_error *err)
{
	const struct corpus_entry *entry = &corpus->entries[index];
	const char *path = corpus_name(corpus, index);
	AUTO_CLOSE int fd = -1;
	struct stat st;

	errno = entry->cause;
	if (entry->cause || stat(path, &st) < 0)
		return error_from_path(err, "cannot read %s", path);
	if (!S_ISREG(st.st_mode) && !entry->was_named)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is not a plain file", path);
	if (st.st_size <= MAX_INPUT_BYTES) {
		fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (fd < 0 || read_all(fd, cancel_fd, bytes) < 0)
			return error_from_path(err, "cannot read %s", path);
	}
	if (fd < 0 || bytes->size > MAX_INPUT_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "%s is larger than the limit for an input, %s", path,
				 describe_size(MAX_INPUT_BYTES).text);
	return 0;
}

bool corpus_is_file(const struct corpus *corpus, size_t index)
{
	struct stat st;

	return stat(corpus_name(corpus, index), &st) == 0 && S_ISREG(st.st_mode);
}

int corpus_keep(struct corpus *corpus, size_t index, const struct buffer *bytes)
{
	struct buffer **kept = &corpus->entries[index].kept;

	if (corpus_is_file(corpus, index))
		return 0;
	*kept = calloc(1, sizeof(**kept));
	return *kept ? buffer_append(*kept, buffer_text(bytes), bytes->size) : -1;
}

int corpus_read_again(const struct corpus *corpus, size_t index, struct buffer *bytes,
		      struct vitro_error *err)
{
	const struct buffer *kept = corpus->entries[index].kept;

	if (!kept)
		return corpus_read(corpus, index, -1, bytes, err);
	return buffer_append(bytes, buffer_text(kept), kept->size) < 0 ? error_no_memory(err) : 0;
}
