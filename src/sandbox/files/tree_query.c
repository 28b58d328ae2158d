#include "sandbox/files/tree_query.h"

#include <string.h>

#include "base/clock.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/freeze_request.h"

/* The most bytes of paths in one request, so that it fits in a frame. */
#define BATCH_BYTES (4U << 20)

struct batch {
	const struct tree_client *client;
	tree_callback *take;
	void *context;
	size_t first; /* index of its first path in the whole query */
	size_t count;
};

DEFINE_WIRE_RELEASE(entry_release, struct tree_entry, tree_entry_codec)

static bool is_component(const char *name)
{
	return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static int receive_entries(const struct batch *batch, int pipe, struct vitro_error *err)
{
	AUTO_INBOX struct inbox inbox = { 0 };

	for (uint32_t last = 0;;) {
		AUTO(entry_release) struct tree_entry entry = { 0 };
		struct frame frame;

		if (inbox_wait(&inbox, pipe, clock_after_ms(batch->client->timeout_ms), &frame) < 0)
			return error_set(err, VITRO_E_TRANSPORT,
					 "the transfer of files from the sandbox ended early");
		if (frame.type == DIFF_END)
			return 0;
		if (frame.type != DIFF_ENTRY ||
		    frame_decode(&frame, tree_entry_codec, &entry) < 0 || entry.index < last ||
		    entry.index >= batch->count || (entry.name && !is_component(entry.name)))
			return error_set(err, VITRO_E_TRANSPORT,
					 "the sandbox sent files that were not asked for");
		last = entry.index;
		entry.index += (uint32_t)batch->first;
		freeze_request_renew(batch->client->freeze);
		TRY(batch->take(batch->context, &entry, err));
	}
}

int tree_query(const struct tree_client *client, enum tree_query query, const struct strlist *paths,
	       tree_callback *take, void *context, struct vitro_error *err)
{
	struct batch batch = { .client = client, .take = take, .context = context };
	struct diff_request request = {
		.key = client->key,
		.tree = { query, (char *)client->top, client->base_layer_count, { 0 } },
	};

	for (; batch.first < paths->count; batch.first += batch.count) {
		AUTO_FILE_REQUEST struct file_request asked = FILE_REQUEST_INIT;
		char **items = paths->items + batch.first;

		batch.count = 0;
		for (size_t bytes = 0;
		     batch.first + batch.count < paths->count && bytes < BATCH_BYTES;)
			bytes += strlen(items[batch.count++]) + sizeof(uint64_t);
		request.tree.paths = (struct strlist){ .items = items, .count = batch.count };
		TRY(file_request_open(&asked, client->control_fd, FRAME_DIFF, diff_request_codec,
				      &request, err));
		TRY(file_request_finish(&asked, receive_entries(&batch, asked.pipe, err), err));
	}
	return 0;
}
