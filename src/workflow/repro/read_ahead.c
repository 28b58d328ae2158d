#include "workflow/repro/read_ahead.h"

#include "workflow/repro/service.h"

#define MAX_BYTES_AHEAD (64U << 20)

static void drop_inputs_from(struct read_ahead *ahead, size_t count)
{
	for (; ahead->count > count; ahead->count--) {
		buffer_release(&ahead->inputs[ahead->count - 1].bytes);
		series_release(&ahead->inputs[ahead->count - 1].series);
	}
}

void read_ahead_release(struct read_ahead *ahead)
{
	drop_inputs_from(ahead, 0);
	free(take_pointer(&ahead->inputs));
}

/* The file may have changed since it was read ahead. */
static struct series *find_series(struct read_ahead *ahead, size_t index, struct slice bytes)
{
	struct sent_input *input;

	if (index - ahead->first >= ahead->count)
		return NULL;
	input = &ahead->inputs[index - ahead->first];
	return input->series.total > 0 && input->bytes.size == bytes.size &&
			       memcmp(buffer_text(&input->bytes), bytes.at, bytes.size) == 0
		       ? &input->series
		       : NULL;
}

/* The list ends before a pipe, which can be read only once, and before a file that fails. */
static void read_following(struct read_ahead *ahead, const struct corpus *corpus)
{
	size_t size = 0;

	for (size_t index = ahead->first + 1;
	     index < corpus->count && size < MAX_BYTES_AHEAD && ahead->count < MAX_SENT_INPUTS &&
	     corpus_is_file(corpus, index);
	     index++) {
		struct sent_input *input = ARRAY_ADD(ahead->inputs, ahead->count);

		if (!input)
			return;
		if (corpus_read(corpus, index, -1, &input->bytes, NULL) < 0) {
			drop_inputs_from(ahead, ahead->count - 1);
			return;
		}
		size += input->bytes.size;
	}
}

static int send_list(struct read_ahead *ahead, struct repro_target *target,
		     const struct corpus *corpus, size_t index, struct slice bytes,
		     struct vitro_error *err)
{
	int sent;

	read_ahead_release(ahead);
	ahead->first = index;
	if (!ARRAY_ADD(ahead->inputs, ahead->count) ||
	    buffer_append(&ahead->inputs[0].bytes, bytes.at, bytes.size) < 0)
		return error_no_memory(err);
	if (corpus)
		read_following(ahead, corpus);
	sent = blame_inputs(target, ahead->inputs, ahead->count, err);
	drop_inputs_from(ahead, sent < 0 ? 0 : (size_t)sent);
	return sent;
}

int read_ahead_take(struct read_ahead *ahead, struct repro_target *target,
		    const struct corpus *corpus, size_t index, struct slice bytes,
		    struct series *series, struct vitro_error *err)
{
	struct series *kept = find_series(ahead, index, bytes);

	if (!kept) {
		/* An error may be that of a later input, and must not become this one's record. */
		if (send_list(ahead, target, corpus, index, bytes, err) < 0) {
			service_stop(target);
			TRY(send_list(ahead, target, NULL, index, bytes, err));
		}
		kept = &ahead->inputs[0].series;
	}
	*series = *kept;
	*kept = (struct series){ 0 };
	return 0;
}
