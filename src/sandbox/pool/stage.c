#include "sandbox/pool/stage.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/secrets/mask.h"
#include "base/sigpipe.h"
#include "fs/path.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/process/process.h"

void stage_release(struct stage *stage)
{
	free(take_pointer(&stage->logs));
	free(take_pointer(&stage->hooks));
	strlist_release(&stage->variables);
	free(take_pointer(&stage->input));
	free(take_pointer(&stage->symbolizer));
}

const char *guard_name(enum guard guard)
{
	static const char *const names[] = { "mode", "owner", "mount" };

	return names[guard];
}

/* /dev/shm exists and is writable under every flag, and a full disk does not affect it. */
static char *choose_directory(const struct vitro_process *process)
{
	AUTO_FREE char *state_path = NULL;

	if (process->instance.engine->is_isolated)
		return format_text("/dev/shm/.vitro-%.16s", process->state.id);
	state_path = realpath(path_of_fd(process->state.dir).text, NULL);
	return state_path ? path_clean(state_path, "stage") : NULL;
}

/* A refusal arrives as an answer, so stop waiting for the pipe once there is an answer. */
static void write_input(const struct file_request *transfer, const char *bytes, size_t size)
{
	struct pollfd waits[] = { { transfer->pipe, POLLOUT, 0 },
				  { transfer->request.request_fd, POLLIN, 0 } };

	while (size > 0 && TEMP_FAILURE_RETRY(poll(waits, 2, STREAM_TIMEOUT_MS)) > 0 &&
	       !waits[1].revents) {
		const ssize_t put = write(transfer->pipe, bytes, size);

		if (put < 0 && errno != EAGAIN && errno != EINTR)
			return;
		bytes += put > 0 ? put : 0;
		size -= put > 0 ? (size_t)put : 0;
	}
}

static int send_stage_request(int control_fd, const struct stage_request *request,
			      const void *bytes, struct staged *staged, struct vitro_error *err)
{
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open(&transfer, control_fd, FRAME_STAGE, stage_request_codec, request,
			      err));
	write_input(&transfer, bytes, request->size);
	close_fd(&transfer.pipe);
	TRY(request_answer(&transfer.request, staged_codec, staged,
			   clock_after_ms(STREAM_TIMEOUT_MS), err));
	if (staged->guard > GUARD_MOUNT ||
	    (request->has_input && !request->path && !staged->is_in_directory))
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent an invalid answer");
	return 0;
}

static int add_input_to_request(const struct engine *engine, const struct stage_input *input,
				struct stage_request *request, struct vitro_error *err)
{
	if (!engine->is_isolated && !input->may_move)
		return with_hint(
			error_set(err, VITRO_E_REFUSED, "the %s engine cannot put the input at %s",
				  engine->name, input->path),
			err, "leave --poc-mount out, and write {poc} for the input's path");
	request->has_input = true;
	request->size = input->size;
	request->path = engine->is_isolated ? (char *)input->path : NULL;
	request->may_move = input->may_move;
	return 0;
}

DEFINE_WIRE_RELEASE(staged_release, struct staged, staged_codec)

static struct strlist borrow_words(const char *const *words)
{
	struct strlist list = { .items = (char **)words };

	while (words[list.count])
		list.count++;
	return list;
}

int stage_prepare(struct stage *stage, struct vitro_process *process,
		  const struct stage_input *input, const struct stage_extras *extras,
		  struct vitro_error *err)
{
	char *symbolizers[] = { (char *)"llvm-symbolizer", (char *)"addr2line" };
	AUTO_FREE char *directory = choose_directory(process);
	struct stage_request request = {
		.directory = directory,
		.tools = { .items = symbolizers, .count = ARRAY_SIZE(symbolizers) },
		.tool_variable = (char *)"ASAN_SYMBOLIZER_PATH",
		.hooks = borrow_words(extras->hooks),
		.variables = borrow_words(extras->variables),
	};
	AUTO(staged_release) struct staged staged = { 0 };

	stage->logs = directory ? path_clean(directory, STAGE_LOGS) : NULL;
	stage->hooks = directory ? path_clean(directory, STAGE_HOOKS) : NULL;
	if (!stage->logs || !stage->hooks)
		return error_from_errno(err, "cannot name a directory for the logs");
	if (input)
		TRY(add_input_to_request(process->instance.engine, input, &request, err));
	TRY(send_stage_request(process->instance.control_fd, &request, input ? input->bytes : "",
			       &staged, err));
	TRY(set_text(&stage->symbolizer, staged.tool[0] ? staged.tool : NULL, err));
	if (strlist_extend(&stage->variables, &staged.variables) < 0)
		return error_no_memory(err);
	if (!input)
		return 0;
	stage->guard = staged.guard;
	process->spawn.obeys_modes = staged.guard == GUARD_OWNER;
	stage->input =
		staged.is_in_directory ? path_clean(directory, STAGE_INPUT) : strdup(input->path);
	return stage->input ? 0 : error_no_memory(err);
}

struct log {
	struct timespec written;
	struct buffer bytes;
};

struct log_collector {
	struct sink sink;
	struct log logs[STAGE_MAX_LOGS];
	size_t count;
	size_t room;	     /* bytes left for all remaining logs */
	struct log *current; /* NULL while a file is being skipped */
	bool is_cut;
};

static void log_collector_release(struct log_collector *collector)
{
	for (size_t i = 0; i < collector->count; i++)
		buffer_release(&collector->logs[i].bytes);
}

static int on_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct log_collector *collector = (struct log_collector *)sink;

	(void)err;
	collector->current = NULL;
	if (record->type != RECORD_FILE || record->size == 0 || collector->count == STAGE_MAX_LOGS)
		return 0;
	collector->current = &collector->logs[collector->count++];
	collector->current->written = (struct timespec){ record->mtime, record->mtime_ns };
	return 0;
}

static int on_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		   struct vitro_error *err)
{
	struct log_collector *collector = (struct log_collector *)sink;
	size_t kept = collector->current ? STAGE_MAX_LOG_SIZE - collector->current->bytes.size : 0;

	(void)offset;
	kept = kept < collector->room ? kept : collector->room;
	kept = kept < size ? kept : size;
	collector->room -= kept;
	collector->is_cut |= kept < size;
	return kept > 0 && buffer_append(&collector->current->bytes, bytes, kept) < 0
		       ? error_no_memory(err)
		       : 0;
}

static int on_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	(void)sink;
	(void)size;
	(void)err;
	return 0;
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	return on_end_file(sink, 0, err);
}

static int compare_logs(const void *left, const void *right)
{
	const struct log *a = left, *b = right;

	return is_earlier(b->written, a->written) - is_earlier(a->written, b->written);
}

int stage_read_logs(const struct stage *stage, const struct vitro_process *process,
		    struct buffer *text, bool *is_cut, struct vitro_error *err)
{
	AUTO(log_collector_release)
	struct log_collector collector = {
		.sink = { .add = on_record,
			  .write = on_data,
			  .end_file = on_end_file,
			  .finish = finish },
		.room = 4 * (size_t)STAGE_MAX_LOG_SIZE,
	};
	const struct get_request get = { .path = stage->logs };

	TRY(files_fetch(process->instance.control_fd, &get, &collector.sink, err));
	qsort(collector.logs, collector.count, sizeof(collector.logs[0]), compare_logs);
	for (size_t i = 0; i < collector.count; i++) {
		AUTO(mask_release) struct mask mask = { .secrets = &process->secrets };
		const struct buffer *bytes = &collector.logs[i].bytes;

		if (bytes->size > 0 &&
		    (mask_feed(&mask, bytes->data, bytes->size, true, text) < 0 ||
		     buffer_append(text, "\n", bytes->data[bytes->size - 1] != '\n') < 0))
			return error_no_memory(err);
	}
	*is_cut = collector.is_cut;
	return 0;
}
