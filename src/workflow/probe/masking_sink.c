#include "workflow/probe/masking_sink.h"

#include <string.h>

static char *masked_path(struct masking_sink *masking, const char *path)
{
	AUTO_FREE char *joined =
		format_text("%s%s%s", masking->top, masking->top[0] && path[0] ? "/" : "", path);

	return joined ? mask_copy(&masking->names, joined) : NULL;
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct masking_sink *masking = (struct masking_sink *)sink;
	AUTO_FREE char *path = masked_path(masking, record->path);
	AUTO_FREE char *target = NULL;
	struct record masked = *record;

	masking->read_to = masking->written_to = 0;
	if (record->type == RECORD_HARD_LINK)
		masked.target = target = masked_path(masking, record->target);
	else if (record->type == RECORD_SYMLINK)
		masked.target = target = mask_copy(&masking->names, record->target);
	if (!path || (record->target && !masked.target))
		return error_no_memory(err);
	/* The destination directory keeps its own mode. */
	if (!path[0] && record->type == RECORD_DIRECTORY)
		return 0;
	masked.path = path;
	masking->files += record->type != RECORD_DIRECTORY && record->type != RECORD_FIFO;
	return masking->next->add(masking->next, &masked, err);
}

static int forward_data(struct masking_sink *masking, const char *bytes, size_t size, bool last,
			struct vitro_error *err)
{
	AUTO_BUFFER struct buffer masked = { 0 };

	if (mask_feed(&masking->mask, bytes, size, last, &masked) < 0)
		return error_no_memory(err);
	if (masked.size > 0)
		TRY(masking->next->write(masking->next, masking->written_to, masked.data,
					 masked.size, err));
	masking->read_to += size;
	masking->written_to += masked.size;
	return 0;
}

/* A secret contains no NUL, so it cannot span a hole. */
static int skip_to(struct masking_sink *masking, uint64_t offset, struct vitro_error *err)
{
	TRY(forward_data(masking, "", 0, true, err));
	if (offset > masking->read_to) {
		masking->written_to += offset - masking->read_to;
		masking->read_to = offset;
	}
	return 0;
}

static int write_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct masking_sink *masking = (struct masking_sink *)sink;

	if (offset != masking->read_to)
		TRY(skip_to(masking, offset, err));
	return forward_data(masking, bytes, size, false, err);
}

static int end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct masking_sink *masking = (struct masking_sink *)sink;

	TRY(skip_to(masking, size, err));
	return masking->next->end_file(masking->next, masking->written_to, err);
}

/* Several trees may go to the next sink, so its owner finishes it. */
static int finish(struct sink *sink, struct vitro_error *err)
{
	(void)sink, (void)err;
	return 0;
}

void masking_sink_start(struct masking_sink *masking, struct sink *next,
			const struct strlist *secrets)
{
	*masking = (struct masking_sink){
		.sink = { .add = add, .write = write_data, .end_file = end_file, .finish = finish },
		.next = next,
		.top = "",
		.mask = { .secrets = secrets },
		.names = { .secrets = secrets },
	};
}

void masking_sink_release(struct masking_sink *masking)
{
	mask_release(&masking->mask);
	mask_release(&masking->names);
}
