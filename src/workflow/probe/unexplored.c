/* The list of what a probe knows that it has not explored. */
#include "base/text/format.h"
#include "workflow/probe/session.h"
#include "json/members.h"

#define MAX_UNEXPLORED 5000

static int add_entry(struct probe_session *session, const char *what, const char *why,
		     struct vitro_error *err)
{
	const bool is_full = json_array_size(session->unexplored) >= MAX_UNEXPLORED;
	AUTO_JSON json_t *entry = json_pack(
		"{so so}", "what", probe_session_masked_text(session, is_full ? "more" : what),
		"why", probe_session_masked_text(session, is_full ? "this list is full" : why));

	if (!entry)
		return error_no_memory(err);
	FOR_EACH (known, session->unexplored)
		if (json_equal(known, entry))
			return 0;
	return json_array_append(session->unexplored, entry) < 0 ? error_no_memory(err) : 0;
}

int probe_session_unexplored(struct probe_session *session, const char *what,
			     struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGUMENTS(format);

	return add_entry(session, what, why, err);
}

int probe_session_note_incomplete(struct probe_session *session, const char *what,
				  struct vitro_error *err, const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGUMENTS(format);

	TRY(add_entry(session, what, why, err));
	return why ? probe_session_note(session, err, "%s", why) : error_no_memory(err);
}
