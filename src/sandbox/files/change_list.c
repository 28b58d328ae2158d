#include "sandbox/files/change_list.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"

#define BASELINE_TEMPORARY ".baseline"
#define BASELINE_VERSION 1
#define READ_SIZE (64U << 10)

/* A baseline file holds this header, followed by the frames that a supervisor sends. */
struct baseline_header {
	uint32_t version;
	struct fingerprint_key key;
};

static void header_codec(struct wire *wire, void *object)
{
	struct baseline_header *header = object;

	wire_u32(wire, &header->version);
	wire_u64(wire, &header->key.words[0]);
	wire_u64(wire, &header->key.words[1]);
}

void change_list_release(struct change_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->changes[i].path);
	free(list->changes);
	*list = (struct change_list){ 0 };
}

void *find_by_path(void *items, size_t count, size_t item_size, const char *path, size_t size)
{
	for (size_t low = 0, high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		void *item = (char *)items + middle * item_size;
		const char *item_path = *(const char **)item;
		int order = strncmp(item_path, path, size);

		if (order == 0 && item_path[size] == '\0')
			return item;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

const struct change *change_list_find(const struct change_list *list, const char *path, size_t size)
{
	return find_by_path(list->changes, list->count, sizeof(*list->changes), path, size);
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(((const struct change *)left)->path, ((const struct change *)right)->path);
}

/* Also drops duplicates: a directory that changes while it is read can return a name twice. */
static void sort_changes(struct change_list *list)
{
	size_t kept = 0;

	if (list->count > 0)
		qsort(list->changes, list->count, sizeof(*list->changes), compare_paths);
	for (size_t i = 0; i < list->count; i++) {
		if (kept > 0 && compare_paths(&list->changes[kept - 1], &list->changes[i]) == 0)
			free(list->changes[i].path);
		else
			list->changes[kept++] = list->changes[i];
	}
	list->count = kept;
}

int change_list_merge(struct change_list *list, struct change_list *from,
		      bool (*is_wanted)(const char *path))
{
	const size_t sorted = list->count;

	for (size_t i = 0; i < from->count; i++) {
		struct change *change = &from->changes[i];
		struct change *added;

		if (!is_wanted(change->path) || find_by_path(list->changes, sorted, sizeof(*change),
							     change->path, strlen(change->path)))
			continue;
		added = ARRAY_ADD(list->changes, list->count);
		if (!added)
			return -1;
		*added = *change;
		change->path = NULL;
	}
	sort_changes(list);
	return 0;
}

static int next_frame(struct inbox *inbox, int fd, struct frame *frame, struct vitro_error *err)
{
	if (buffer_reserve(&inbox->bytes, inbox->bytes.data ? 0 : READ_SIZE) < 0)
		return error_no_memory(err);
	if (inbox_wait(inbox, fd, clock_after_ms(STREAM_TIMEOUT_MS), frame) < 0)
		return errno == ENOMEM ? error_no_memory(err)
				       : error_set(err, VITRO_E_TRANSPORT,
						   "the list of changes was cut short");
	return 0;
}

static int read_changes(struct inbox *inbox, int fd, bool any_depth, struct change_list *list,
			struct vitro_error *err)
{
	struct frame frame;

	for (size_t bytes = 0;;) {
		struct change *change;
		int decoded;

		TRY(next_frame(inbox, fd, &frame, err));
		if (frame.type == DIFF_END)
			break;
		change = ARRAY_ADD(list->changes, list->count);
		if (!change)
			return error_no_memory(err);
		/* The frames may come from a stored baseline. */
		decoded = wire_decode_stored(change_codec, change, frame.body, frame.size);
		if (decoded < 0 && errno == ENOMEM)
			return error_no_memory(err);
		if (frame.type != DIFF_CHANGE || decoded < 0 || !change->path ||
		    change->path[0] != '/' || change->kind > CHANGE_DELETED ||
		    !change->state.mode ||
		    (!any_depth && strlen(change->path) > 2 * (size_t)DIFF_MAX_PATH))
			return error_set(err, VITRO_E_TRANSPORT,
					 "the sandbox sent an invalid list of changes");
		bytes += strlen(change->path);
		if (list->count > CHANGES_MAX_COUNT || bytes > CHANGES_MAX_BYTES)
			return error_set(err, VITRO_E_TOO_LARGE,
					 "there are more than %u changes, or %u MiB of their paths",
					 CHANGES_MAX_COUNT, CHANGES_MAX_BYTES >> 20);
	}
	sort_changes(list);
	return 0;
}

int change_list_fetch(int control_fd, const struct diff_request *request, struct change_list *list,
		      struct vitro_error *err)
{
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	AUTO_INBOX struct inbox inbox = { 0 };

	list->key = request->key;
	TRY(file_request_open(&transfer, control_fd, FRAME_DIFF, diff_request_codec, request, err));
	return file_request_finish(
		&transfer, read_changes(&inbox, transfer.pipe, request->lists_any_depth, list, err),
		err);
}

static int write_baseline(int fd, const struct change_list *list)
{
	const struct baseline_header header = { BASELINE_VERSION, list->key };
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(frame_encode(DIFF_HEADER, header_codec, &header, &bytes));
	for (size_t i = 0; i < list->count; i++)
		TRY(frame_encode(DIFF_CHANGE, change_codec, &list->changes[i], &bytes));
	TRY(frame_encode(DIFF_END, NULL, NULL, &bytes));
	return write_all(fd, bytes.data, bytes.size);
}

/*
 * The baseline is not synced, and neither are the files that it describes. A partly written one is
 * recognised by its missing end frame.
 */
int change_list_store(int state_dir, const struct change_list *list, struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(state_dir, BASELINE_TEMPORARY,
				   O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || write_baseline(fd, list) < 0 ||
	    renameat(state_dir, BASELINE_TEMPORARY, state_dir, BASELINE_FILE) < 0)
		return error_from_errno(err, "cannot store the baseline of the sandbox's files");
	return 0;
}

int change_list_load(int state_dir, struct change_list *list, struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(state_dir, BASELINE_FILE, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	AUTO_INBOX struct inbox inbox = { 0 };
	struct baseline_header header = { 0 };
	struct vitro_error why = { 0 };
	struct frame frame;

	if (fd < 0)
		return error_from_errno(err, "cannot read the baseline of the sandbox's files");
	if (next_frame(&inbox, fd, &frame, &why) == 0 && frame.type == DIFF_HEADER)
		wire_decode_stored(header_codec, &header, frame.body, frame.size);
	if (header.version > BASELINE_VERSION)
		return error_set(err, VITRO_E_BAD_INPUT, "a newer vitro made this sandbox");
	if (header.version == 0 || read_changes(&inbox, fd, true, list, &why) < 0)
		return why.cause == ENOMEM
			       ? error_no_memory(err)
			       : error_set(err, VITRO_E_BAD_INPUT,
					   "the baseline of the sandbox's files is damaged");
	list->key = header.key;
	return 0;
}
