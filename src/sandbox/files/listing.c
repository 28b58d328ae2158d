#include "sandbox/files/listing.h"

#include "base/text/affix.h"
#include "fs/transfer/record.h"
#include "proto/files.h"
#include "sandbox/files/files.h"

struct listing {
	struct sink sink;
	const char *directory;
	listing_visitor *visit;
	void *context;
};

static int add_entry(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	const struct listing *listing = (struct listing *)sink;
	AUTO_FREE char *path = NULL;

	if (!record->path[0] || record->type == RECORD_FIFO)
		return 0;
	path = format_text("%s%s%s", listing->directory,
			   ends_with(listing->directory, "/") ? "" : "/", record->path);
	if (!path)
		return error_no_memory(err);
	return listing->visit(listing->context, path, record->type == RECORD_DIRECTORY, err);
}

static int refuse_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		       struct vitro_error *err)
{
	(void)sink, (void)offset, (void)bytes, (void)size;
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent data in a listing");
}

static int ignore_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	(void)sink, (void)size, (void)err;
	return 0;
}

static int ignore_finish(struct sink *sink, struct vitro_error *err)
{
	return ignore_end_file(sink, 0, err);
}

int listing_visit(int control_fd, const char *directory, unsigned depth, listing_visitor *visit,
		  void *context, struct vitro_error *err)
{
	const struct get_request get = { .path = (char *)directory, .listing_depth = depth };
	struct listing listing = {
		.sink = { .add = add_entry,
			  .write = refuse_data,
			  .end_file = ignore_end_file,
			  .finish = ignore_finish },
		.directory = directory,
		.visit = visit,
		.context = context,
	};

	return files_fetch(control_fd, &get, &listing.sink, err);
}
