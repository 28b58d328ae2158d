#include "workflow/probe/session.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

bool probe_session_progress(struct probe_session *session, const char *stage, const char *detail)
{
	if (!detail || clock_now() >= session->next_progress) {
		AUTO_FREE char *masked = detail ? mask_text(&session->secrets, detail) : NULL;
		char activity[256];

		snprintf(activity, sizeof(activity), "%s%s%s", stage, masked ? ": " : "",
			 masked ? masked : "");
		session->next_progress = detail ? clock_now() + PROGRESS_INTERVAL : 0;
		session->is_cancelled |= !spec_progress(session->spec, activity);
	}
	session->is_cancelled |= cancel_has_fired(command_cancel(session->model));
	return !session->is_cancelled;
}

int probe_session_may_continue(struct probe_session *session, struct vitro_error *err)
{
	if (session->reached_limit || session->is_cancelled || !session->sandbox)
		return 0;
	if (session->calls < MAX_CALLS && clock_now() < session->deadline)
		return 1;
	session->reached_limit = true;
	return probe_session_note_incomplete(
		session, "the remaining steps", err,
		"exploring stopped after %zu calls, at the limit on %s", session->calls,
		session->calls < MAX_CALLS ? "its time" : "calls");
}

bool probe_session_skips(const struct probe_session *session, const char *text)
{
	const struct strlist *globs = &session->probe->skips;

	return matches_any(text, (const char *const *)globs->items, globs->count);
}

uint64_t probe_session_timeout_ms(const struct probe_session *session)
{
	return command_timeout_ms(session->model) ? command_timeout_ms(session->model)
						  : MIN_TOTAL_MS;
}

size_t probe_session_next_number(const struct probe_session *session)
{
	return json_array_size(session->observations) + 1;
}

json_t *probe_session_masked_text(const struct probe_session *session, const char *text)
{
	return json_masked_text(text, &session->secrets);
}

int probe_session_set_field(struct probe_session *session, const char *key, json_t *value,
			    struct vitro_error *err)
{
	return json_object_set_new(session->fields, key, value) < 0 ? error_no_memory(err) : 0;
}

/* Each line is written as it happens, so that a probe that is killed leaves what it had seen. */
static int append(struct probe_session *session, const char *kind, json_t *details,
		  const char *summary, struct vitro_error *err)
{
	AUTO_JSON json_t *more = details;
	AUTO_JSON json_t *observation =
		json_pack("{ss sI ss so}", "schema", "vitro.observation/1", "number",
			  (json_int_t)probe_session_next_number(session), "kind", kind, "summary",
			  probe_session_masked_text(session, summary));
	AUTO_FREE char *line = NULL;
	size_t size;

	if (json_object_update(observation, more) < 0 ||
	    json_array_append(session->observations, observation) < 0 ||
	    !(line = json_line(json_incref(observation))))
		return error_no_memory(err);
	size = strlen(line);
	line[size] = '\n';
	if (write_all(session->journal, line, size + 1) < 0)
		return error_from_errno(err, "cannot write %s/observations.jsonl",
					session->directory.path);
	return 0;
}

int probe_session_record(struct probe_session *session, const char *kind, json_t *details,
			 struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *summary = FORMAT_ARGUMENTS(format);

	return append(session, kind, details, summary, err);
}

int probe_session_note(struct probe_session *session, struct vitro_error *err, const char *format,
		       ...)
{
	AUTO_FREE char *note = FORMAT_ARGUMENTS(format);

	if (note && strlist_has(&session->notes, note))
		return 0;
	if (!note || strlist_add(&session->notes, note) < 0)
		return error_no_memory(err);
	return append(session, "note", json_object(), note, err);
}

int probe_session_crash(struct probe_session *session, const struct buffer *log,
			struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *summary = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *masked = summary ? mask_text(&session->secrets, summary) : NULL;

	if (!masked)
		return error_no_memory(err);
	if (dprintf(session->crash_log, "=== observation %zu: %s\n",
		    probe_session_next_number(session), masked) < 0 ||
	    (log && write_all(session->crash_log, buffer_text(log), log->size) < 0))
		return error_from_errno(err, "cannot write %s/crash-log.txt",
					session->directory.path);
	return append(session, "crash", json_pack("{ss}", "file", "crash-log.txt"), summary, err);
}

int probe_session_may_restart(struct probe_session *session, struct vitro_error *err)
{
	if (session->is_cancelled)
		return 0;
	if (session->restarts < MAX_RESTARTS) {
		session->restarts++;
		TRY(probe_session_record(session, "restart", json_object(), err,
					 "restart %u of at most %d", session->restarts,
					 MAX_RESTARTS));
		return 1;
	}
	session->reached_limit = true;
	return probe_session_note_incomplete(session, "the remaining steps", err,
					     "exploring stopped after %d restarts", MAX_RESTARTS);
}
