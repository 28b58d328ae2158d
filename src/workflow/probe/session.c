#include "workflow/probe/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/secrets/mask.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

bool inquiry_tick(struct inquiry *inquiry, const char *stage, const char *detail)
{
	const struct fetching *fetching = &inquiry->spec->fetching;

	if (fetching->progress && (!detail || clock_now() >= inquiry->next_progress)) {
		AUTO_FREE char *masked = detail ? mask_text(&inquiry->secrets, detail) : NULL;
		char activity[256];

		snprintf(activity, sizeof(activity), "%s%s%s", stage, masked ? ": " : "",
			 masked ? masked : "");
		inquiry->next_progress = detail ? clock_now() + PROGRESS_INTERVAL : 0;
		inquiry->is_cancelled |= !fetching->progress(fetching->context, activity, 0, 0);
	}
	inquiry->is_cancelled |= cancel_has_fired(inquiry->model->cancel);
	return !inquiry->is_cancelled;
}

int inquiry_may_go_on(struct inquiry *inquiry, struct vitro_error *err)
{
	if (inquiry->is_over || inquiry->is_cancelled || !inquiry->sandbox)
		return 0;
	if (inquiry->calls < MOST_CALLS && clock_now() < inquiry->deadline)
		return 1;
	inquiry->is_over = true;
	return inquiry_cut(inquiry, err, "exploring stopped after %zu calls, at the limit on %s",
			   inquiry->calls, inquiry->calls < MOST_CALLS ? "its time" : "calls");
}

uint64_t inquiry_patience_ms(const struct inquiry *inquiry)
{
	return inquiry->model->spawn.timeout_ms ? inquiry->model->spawn.timeout_ms : LEAST_TOTAL_MS;
}

size_t inquiry_next_number(const struct inquiry *inquiry)
{
	return json_array_size(inquiry->observations) + 1;
}

json_t *inquiry_text(const struct inquiry *inquiry, const char *text)
{
	AUTO_FREE char *masked = text ? mask_text(&inquiry->secrets, text) : NULL;

	return json_text(masked);
}

int inquiry_state(struct inquiry *inquiry, const char *key, json_t *value, struct vitro_error *err)
{
	return json_object_set_new(inquiry->fields, key, value) < 0 ? error_no_memory(err) : 0;
}

/* Each line is written as it happens, so that a probe that is killed leaves what it had seen. */
static int append(struct inquiry *inquiry, const char *kind, json_t *details, const char *summary,
		  struct vitro_error *err)
{
	AUTO_JSON json_t *more = details;
	AUTO_JSON json_t *observation =
		json_pack("{ss sI ss so}", "schema", "vitro.observation/1", "number",
			  (json_int_t)inquiry_next_number(inquiry), "kind", kind, "summary",
			  inquiry_text(inquiry, summary));
	AUTO_FREE char *line = NULL;
	size_t size;

	if (json_object_update(observation, more) < 0 ||
	    json_array_append(inquiry->observations, observation) < 0 ||
	    !(line = json_line(json_incref(observation))))
		return error_no_memory(err);
	size = strlen(line);
	line[size] = '\n';
	if (write_all(inquiry->journal, line, size + 1) < 0)
		return error_from_errno(err, "cannot write %s/observations.jsonl",
					inquiry->directory.path);
	return 0;
}

#define FORMATTED(format)                                      \
	({                                                     \
		va_list arguments_;                            \
		char *text_;                                   \
		va_start(arguments_, format);                  \
		if (vasprintf(&text_, format, arguments_) < 0) \
			text_ = NULL;                          \
		va_end(arguments_);                            \
		text_;                                         \
	})

int inquiry_record(struct inquiry *inquiry, const char *kind, json_t *details,
		   struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *summary = FORMATTED(format);

	return append(inquiry, kind, details, summary, err);
}

int inquiry_note(struct inquiry *inquiry, struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *note = FORMATTED(format);

	if (note && strlist_has(&inquiry->notes, note))
		return 0;
	if (!note || strlist_add(&inquiry->notes, note) < 0)
		return error_no_memory(err);
	return append(inquiry, "note", json_object(), note, err);
}

int inquiry_crash(struct inquiry *inquiry, const struct buffer *log, struct vitro_error *err,
		  const char *format, ...)
{
	AUTO_FREE char *summary = FORMATTED(format);
	AUTO_FREE char *masked = summary ? mask_text(&inquiry->secrets, summary) : NULL;

	if (!masked)
		return error_no_memory(err);
	if (dprintf(inquiry->crash_log, "=== observation %zu: %s\n", inquiry_next_number(inquiry),
		    masked) < 0 ||
	    (log && write_all(inquiry->crash_log, buffer_text(log), log->size) < 0))
		return error_from_errno(err, "cannot write %s/crash-log.txt",
					inquiry->directory.path);
	return append(inquiry, "crash", json_pack("{ss}", "file", "crash-log.txt"), summary, err);
}

int inquiry_may_restart(struct inquiry *inquiry, struct vitro_error *err)
{
	if (inquiry->is_cancelled)
		return 0;
	if (inquiry->restarts < MOST_RESTARTS) {
		inquiry->restarts++;
		TRY(inquiry_record(inquiry, "restart", json_object(), err,
				   "restart %u of at most %d", inquiry->restarts, MOST_RESTARTS));
		return 1;
	}
	inquiry->is_over = true;
	return inquiry_cut(inquiry, err, "exploring stopped after %d restarts", MOST_RESTARTS);
}
