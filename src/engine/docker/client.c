#include "engine/docker/client.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "engine/docker/client_error.h"
#include "fs/path.h"
#include "host/home.h"
#include "host/scratch.h"
#include "host/subprocess.h"
#include "image/progress.h"
#include "json/io.h"

#define RETRIES 3
#define FIRST_RETRY_DELAY (500 * MILLISECOND)
#define TIMEOUT_MS 120000
#define MAX_OUTPUT (64U << 20)
#define INSPECT_BATCH 200

int client_find_program(const char *variable, const char *default_name, char **path,
			struct vitro_error *err)
{
	AUTO_FREE char *found = NULL;
	AUTO_FREE char *here = NULL;
	struct vitro_error why;

	if (program_find(program_from_env(variable, default_name), &found, &why) < 0)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "%s", why.message), err,
				 "install %s, or set its path in %s", default_name, variable);
	/* The path must be absolute, because the keeper runs the client from another directory. */
	if (found[0] == '/')
		*path = take_pointer(&found);
	else if ((here = getcwd(NULL, 0)))
		*path = format_text("%s/%s", here, found);
	return *path ? 0 : error_from_errno(err, "cannot find %s", found);
}

int client_open(struct client *client, const char *engine, struct vitro_error *err)
{
	client->dialect = dialect_of(engine);
	return client_find_program(client->dialect->program_variable, engine, &client->path, err);
}

void client_close(struct client *client)
{
	free(client->path);
}

int client_line(const struct client *client, const char *const *words, struct strlist *line)
{
	TRY(strlist_add(line, client->path));
	return strlist_add_all(line, words);
}

/* Returns 1 if `fd`, which may be -1, became readable, and 0 at the deadline. */
static int wait_cancellable(int fd, uint64_t deadline, struct progress_tracker *tracker,
			    struct vitro_error *err)
{
	for (uint64_t now; (now = clock_now()) < deadline;) {
		if (wait_for_fd(fd, POLLIN, tracker ? now + PROGRESS_INTERVAL : deadline) == 0)
			return 1;
		if (tracker)
			TRY(progress_tracker_add(tracker, 0, err));
	}
	return 0;
}

static int read_back(int file, struct buffer *text)
{
	buffer_release(text);
	TRY((int)lseek(file, 0, SEEK_SET));
	TRY(read_to_end(file, MAX_OUTPUT, text));
	while (text->size > 0 && text->data[text->size - 1] == '\n')
		buffer_resize(text, text->size - 1);
	return 0;
}

/*
 * Returns the client's exit status. Its output goes to files, because a helper process that
 * outlives it could hold a pipe open.
 */
static int run_once(const struct strlist *line, struct client_call *call, struct buffer *errors,
		    struct vitro_error *err)
{
	AUTO_SUBPROCESS struct subprocess program = SUBPROCESS_INIT;
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	AUTO_CLOSE int words = memfd_create("errors", MFD_CLOEXEC);
	const int streams[3] = { call->input_file ? *call->input_file : -1,
				 call->output_fd ? *call->output_fd : output, words };
	int status;

	if (output < 0 || words < 0 || (call->input_file && lseek(streams[0], 0, SEEK_SET) < 0))
		return error_from_errno(err, "cannot start %s", line->items[0]);
	TRY(subprocess_start(&program, (const char *const *)line->items, streams, false, err));
	TRY(status = wait_cancellable(program.pidfd,
				      call->is_long ? NEVER : clock_after_ms(TIMEOUT_MS),
				      call->tracker, err));
	if (status == 0)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "`%s %s` did not finish within %d s", program.name, call->words[0],
				 TIMEOUT_MS / 1000);
	TRY(status = subprocess_wait(&program, NEVER, err));
	if (read_back(output, &call->output) < 0 || read_back(words, errors) < 0)
		return error_from_errno(err, "cannot read what %s wrote", program.name);
	return status;
}

/*
 * A call that writes to the caller's descriptor is never retried, because its output cannot be
 * undone.
 */
static bool should_retry(const struct client *client, const struct client_call *call,
			 enum client_error client_error)
{
	return !call->output_fd && (client_error == CLIENT_ERROR_REGISTRY_FAULT ||
				    (client_error == CLIENT_ERROR_NO_DAEMON && !client->fail_fast));
}

/* env(1) would mistake a program whose path contains "=" for another variable. */
static int redirect_spool(const struct client *client, const char *scratch_id, struct strlist *line,
			  struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;

	if (!scratch_id || !client->dialect->leaves_spool || strchr(client->path, '='))
		return 0;
	TRY(home_path(&home, err));
	if (strlist_add(line, "/usr/bin/env") < 0 ||
	    strlist_take(line, format_text("TMPDIR=%s/" SCRATCH_PART "/%s", home, scratch_id)) < 0)
		return error_no_memory(err);
	return 0;
}

int client_call(const struct client *client, struct client_call *call, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist line = { 0 };
	AUTO_BUFFER struct buffer errors = { 0 };

	TRY(redirect_spool(client, call->scratch_id, &line, err));
	if (client_line(client, call->words, &line) < 0 ||
	    (call->operands && strlist_extend(&line, call->operands) < 0))
		return error_no_memory(err);
	for (unsigned retry = 0;; retry++) {
		const int status = run_once(&line, call, &errors, err);
		enum client_error client_error;

		if (status <= 0)
			return status;
		if (errors.size == 0 && buffer_printf(&errors, "status %d", status) < 0)
			return error_no_memory(err);
		client_error =
			client_error_classify(buffer_text(&errors), &line, call->uses_registry);
		if (retry == RETRIES || !should_retry(client, call, client_error))
			return client_error_report(client->dialect, call->words[0],
						   buffer_text(&errors), client_error,
						   call->uses_registry, err);
		TRY(wait_cancellable(-1, clock_now() + (FIRST_RETRY_DELAY << retry), call->tracker,
				     err));
	}
}

void call_release(struct client_call *call)
{
	buffer_release(&call->output);
}

int client_do(const struct client *client, const char *const *words, struct vitro_error *err)
{
	AUTO_CALL struct client_call call = { .words = words };

	return client_call(client, &call, err);
}

int client_list(const struct client *client, const char *const *words, struct strlist *lines,
		struct vitro_error *err)
{
	AUTO_CALL struct client_call call = { .words = words };
	json_auto_t *seen = json_object();
	char *rest;

	TRY(client_call(client, &call, err));
	rest = call.output.data;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (*line && !json_object_get(seen, line) &&
		    (json_object_set_new_nocheck(seen, line, json_true()) < 0 ||
		     strlist_add(lines, line) < 0))
			return error_no_memory(err);
	return 0;
}

static json_t *parse_array(const struct client_call *call)
{
	json_auto_t *found =
		json_read(buffer_text(&call->output), call->output.size, JSON_ALLOW_NUL, NULL);

	return json_is_array(found) ? take_pointer(&found) : NULL;
}

static int unreadable(const struct client *client, const char *kind, struct vitro_error *err)
{
	return error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "`%s %s inspect` printed no usable JSON",
			 client->dialect->name, kind);
}

int client_inspect(const struct client *client, const char *kind, const char *name, json_t **found,
		   struct vitro_error *err)
{
	AUTO_CALL struct client_call call = { .words = WORDS(kind, "inspect", "--", name) };
	json_auto_t *array = NULL;

	TRY(client_call(client, &call, err));
	array = parse_array(&call);
	if (!json_is_object(json_array_get(array, 0)))
		return unreadable(client, kind, err);
	*found = json_incref(json_array_get(array, 0));
	return 0;
}

int client_inspect_all(const struct client *client, const char *kind, const struct strlist *names,
		       json_t **found, struct vitro_error *err)
{
	json_auto_t *all = json_array();

	for (size_t done = 0; done < names->count; done += INSPECT_BATCH) {
		const size_t left = names->count - done;
		const struct strlist some = {
			.items = names->items + done,
			.count = left < INSPECT_BATCH ? left : INSPECT_BATCH,
		};
		AUTO_CALL struct client_call call = { WORDS(kind, "inspect", "--"),
						      .operands = &some };
		const int status = client_call(client, &call, err);
		json_auto_t *array = NULL;

		/*
		 * If an object was removed after it was listed, the client still prints the others.
		 */
		if (status != VITRO_E_NO_SUCH_IMAGE && status != VITRO_E_NO_SUCH_SANDBOX)
			TRY(status);
		array = parse_array(&call);
		if (!array || json_array_extend(all, array) < 0)
			return unreadable(client, kind, err);
	}
	*found = take_pointer(&all);
	return *found ? 0 : error_no_memory(err);
}

int client_is_remote(const struct client *client, struct vitro_error *err)
{
	const char *address = getenv(client->dialect->address_variable);
	AUTO_CALL struct client_call call = { .words = client->dialect->address_query };

	if ((!address || !*address) && call.words) {
		TRY(client_call(client, &call, err));
		address = buffer_text(&call.output);
	}
	return address && *address && strncmp(address, "unix:", strlen("unix:")) != 0;
}
