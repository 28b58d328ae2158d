/* Lists, reads from, writes to and signals the detached commands of a sandbox. */
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "proto/detached.h"
#include "sandbox/process/process.h"
#include "sandbox/store/handle.h"

#define ANSWER_TIMEOUT_MS 120000

DEFINE_WIRE_RELEASE(release_table, struct detached_table, detached_table_codec)
DEFINE_WIRE_RELEASE(release_output, struct detached_output, detached_output_codec)

static int ask(const struct vitro_sandbox *sandbox, enum frame_type type,
	       const struct detached_request *body, wire_codec *codec, void *answer,
	       struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;
	int status;

	TRY(sandbox_check_takes_requests(sandbox, err));
	status = request_open(&request, sandbox->control_fd, type, detached_request_codec, body,
			      NULL, 0, err);
	if (status == 0)
		status = request_answer(&request, codec, answer, clock_after_ms(ANSWER_TIMEOUT_MS),
					err);
	return sandbox_explain_error(sandbox, status, err);
}

static int load_secrets(const struct vitro_sandbox *sandbox, struct strlist *secrets,
			struct vitro_error *err)
{
	return sandbox_explain_error(
		sandbox,
		request_simple(sandbox->control_fd, FRAME_SECRETS, strlist_codec, secrets, err),
		err);
}

static json_t *end_to_json(const struct termination *termination, const struct strlist *secrets)
{
	return json_pack(
		"{ss so so so}", "outcome", outcome_name(termination->outcome), "exit_code",
		json_integer_or_null(termination->outcome == VITRO_EXITED ? termination->exit_code
									  : -1),
		"signal", json_integer_or_null(termination->signal ? termination->signal : -1),
		"message", json_masked_text(termination->message, secrets));
}

static json_t *row_to_json(const struct detached_row *row, const struct strlist *secrets)
{
	return json_pack("{si so so so sb so ss so sI sI}", "pid", row->pid, "name",
			 json_text_or_null(row->name), "argv",
			 json_masked_list(&row->argv, secrets), "workdir",
			 json_masked_text(row->workdir ? row->workdir : "", secrets), "terminal",
			 row->terminal, "started", json_time(row->started), "state",
			 row->has_ended ? "ended" : "running", "ended",
			 row->has_ended ? end_to_json(&row->termination, secrets) : json_null(),
			 "stdout_bytes", (json_int_t)(row->end[0] & INT64_MAX), "stderr_bytes",
			 (json_int_t)(row->end[1] & INT64_MAX));
}

int vitro_sandbox_list_detached(const struct vitro_sandbox *sandbox, char **json,
				struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO(release_table) struct detached_table table = { 0 };
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_JSON json_t *rows = json_array();

	TRY(ask(sandbox, FRAME_DETACHED_LIST, &(struct detached_request){ 0 }, detached_table_codec,
		&table, err));
	TRY(load_secrets(sandbox, &secrets, err));
	for (size_t i = 0; i < table.count; i++) {
		if (table.rows[i].termination.outcome > VITRO_NOT_EXECUTABLE)
			return error_set(err, VITRO_E_TRANSPORT,
					 "the sandbox sent an invalid answer");
		rows = json_with_item(rows, row_to_json(&table.rows[i], &secrets));
	}
	return json_report(take_pointer(&rows), json, err);
}

static void write_asterisks(void *context, char *found, size_t size)
{
	(void)context;
	memset(found, '*', size);
}

/* Keeps every offset as it is, and leaves out the end if that may be the start of a secret. */
static int mask_output(const struct strlist *secrets, struct detached_output *output)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	AUTO_BUFFER struct buffer passed = { 0 };
	struct buffer *bytes = &output->bytes;

	if (secrets->count == 0 || bytes->size == 0)
		return 0;
	TRY(mask_overwrite(&mask, bytes->data, bytes->size, write_asterisks, NULL));
	mask_reset(&mask);
	TRY(mask_feed(&mask, bytes->data, bytes->size, output->has_ended, &passed));
	buffer_resize(bytes, MIN(bytes->size, passed.size));
	return 0;
}

int vitro_sandbox_read_detached(const struct vitro_sandbox *sandbox, int pid,
				enum vitro_stream stream, uint64_t *offset, size_t max_size,
				char **bytes, size_t *size, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO(release_output) struct detached_output output = { 0 };
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_BUFFER struct buffer part = { 0 };
	size_t from;

	if (stream != VITRO_STDOUT && stream != VITRO_STDERR)
		return error_set(err, VITRO_E_USAGE, "only stdout and stderr can be read");
	TRY(ask(sandbox, FRAME_DETACHED_OUTPUT,
		&(struct detached_request){ .pid = pid, .number = stream }, detached_output_codec,
		&output, err));
	TRY(load_secrets(sandbox, &secrets, err));
	if (mask_output(&secrets, &output) < 0)
		return error_no_memory(err);
	*offset = MAX(*offset, output.first);
	from = MIN(*offset - output.first, output.bytes.size);
	*size = MIN(max_size, output.bytes.size - from);
	if (buffer_reserve(&part, *size + 1) < 0 ||
	    buffer_append(&part, buffer_text(&output.bytes) + from, *size) < 0)
		return error_no_memory(err);
	*bytes = take_pointer(&part.data);
	return 0;
}

static int write_piece(const struct vitro_sandbox *sandbox, const struct detached_request *piece,
		       const struct vitro_cancel *cancel, struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;

	TRY(request_open(&request, sandbox->control_fd, FRAME_DETACHED_INPUT,
			 detached_request_codec, piece, NULL, 0, err));
	if (wait_for_input(request.request_fd, cancel_poll_fd(cancel)) < 0)
		return errno == ECANCELED ? error_set(err, VITRO_E_CANCELLED, "cancelled")
					  : error_from_errno(err, "cannot wait for the sandbox");
	return request_answer(&request, NULL, NULL, clock_after_ms(ANSWER_TIMEOUT_MS), err);
}

int vitro_sandbox_write_detached(const struct vitro_sandbox *sandbox, int pid, const void *bytes,
				 size_t size, bool is_last, const struct vitro_cancel *cancel,
				 struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	struct detached_request piece = { .pid = pid };
	size_t sent = 0;

	TRY(sandbox_check_takes_requests(sandbox, err));
	do {
		piece.input.size = MIN(size - sent, DETACHED_MAX_WRITE);
		piece.input.data = size > 0 ? (char *)bytes + sent : NULL;
		sent += piece.input.size;
		piece.ends_input = is_last && sent == size;
		TRY(sandbox_explain_error(sandbox, write_piece(sandbox, &piece, cancel, err), err));
	} while (sent < size);
	return 0;
}

int vitro_sandbox_signal_detached(const struct vitro_sandbox *sandbox, int pid, int number,
				  struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	if (number <= 0 || number >= NSIG)
		return error_set(err, VITRO_E_USAGE, "there is no signal %d", number);
	return ask(sandbox, FRAME_SIGNAL,
		   &(struct detached_request){ .pid = pid, .number = (uint32_t)number }, NULL, NULL,
		   err);
}

int vitro_sandbox_resize_detached(const struct vitro_sandbox *sandbox, int pid, uint16_t rows,
				  uint16_t columns, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	return ask(
		sandbox, FRAME_RESIZE,
		&(struct detached_request){ .pid = pid, .number = (uint32_t)rows << 16 | columns },
		NULL, NULL, err);
}
