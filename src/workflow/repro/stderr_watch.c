#include "workflow/repro/stderr_watch.h"

#include "workflow/repro/parse/parser.h"

/* This much is read again with the next output, in case a report has only begun. */
#define OVERLAP (16U << 10)
#define MAX_UNREAD (256U << 10)

/* If memory runs out, the server is treated as if it had failed. */
static void read_recent(struct stderr_watch *watch)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	struct buffer *recent = &watch->recent;

	watch->is_unread = false;
	watch->has_report |= parsed_log_parse(&parsed, buffer_text(recent), recent->size) < 0 ||
			     parsed.runtime.count > 0;
	if (recent->size > OVERLAP)
		buffer_consume(recent, recent->size - OVERLAP);
}

void stderr_watch_feed(void *context, const char *bytes, size_t size)
{
	struct stderr_watch *watch = context;

	pthread_mutex_lock(&watch->lock);
	watch->has_report |= buffer_append(&watch->recent, bytes, size) < 0;
	watch->is_unread = true;
	if (watch->recent.size > MAX_UNREAD)
		read_recent(watch);
	pthread_mutex_unlock(&watch->lock);
}

bool stderr_watch_has_report(struct stderr_watch *watch)
{
	bool has_report;

	pthread_mutex_lock(&watch->lock);
	if (watch->is_unread)
		read_recent(watch);
	has_report = watch->has_report;
	pthread_mutex_unlock(&watch->lock);
	return has_report;
}

void stderr_watch_release(struct stderr_watch *watch)
{
	buffer_release(&watch->recent);
}
