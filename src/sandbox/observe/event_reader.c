#include "sandbox/observe/event_reader.h"

#include <string.h>

#include "fs/path.h"
#include "sandbox/observe/shell_errors.h"

#define MAX_GAPS 256

static int add_gap(struct event_reader *reader, enum topic topic, bool is_total, char *reason)
{
	struct observations *seen = &reader->events.seen;
	struct seen_gap *gap = reason ? ARRAY_ADD(seen->gaps, seen->gap_count) : NULL;

	if (gap)
		*gap = (struct seen_gap){ topic, is_total, reason };
	else
		free(reason);
	return gap ? 0 : -1;
}

static int end_search(struct event_reader *reader, struct path_search *search)
{
	AUTO_FREE char *name = take_pointer(&search->name);

	return name ? event_list_add_missing(&reader->events, search->by, name, false) : 0;
}

static struct path_search *find_search(struct event_reader *reader, const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(reader->searches); i++) {
		struct path_search *search = &reader->searches[i];

		if (search->name && search->by.pid == event->pid &&
		    strcmp(path_last_name(search->name), path_last_name(event->text)) == 0)
			return search;
	}
	return NULL;
}

static int handle_failed_exec(struct event_reader *reader, struct event *event)
{
	const bool is_searched = event->flags & EVENT_SEARCHED;
	struct path_search *search = find_search(reader, event);

	if (search) {
		const char *bare = path_last_name(search->name);

		/*
		 * An attempt in a second directory shows that this is a PATH search, whatever
		 * argv[0] was.
		 */
		if (strcmp(search->name, event->text) != 0)
			memmove(search->name, bare, strlen(bare) + 1);
		return 0;
	}
	search = &reader->searches[reader->next_search++ % ARRAY_SIZE(reader->searches)];
	TRY(end_search(reader, search));
	search->by = event_list_actor(&reader->events, event);
	search->name = strdup(is_searched ? path_last_name(event->text) : event->text);
	return search->name ? 0 : -1;
}

static int handle_event(struct event_reader *reader, struct event *event)
{
	if (event->topic == TOPIC_MISSING)
		return handle_failed_exec(reader, event);
	if (event->topic == TOPIC_COMMANDS && !(event->flags & EVENT_AMENDS)) {
		struct path_search *successful = find_search(reader, event);

		if (successful)
			free(take_pointer(&successful->name));
	}
	return event_list_add(&reader->events, event);
}

/* Truncated text may end with the start of a secret, which is then dropped. */
static int mask_field(struct mask *mask, char **text, bool was_cut)
{
	AUTO_BUFFER struct buffer masked = { 0 };
	const char *plain = *text ? *text : "";

	if (*text && mask->secrets->count == 0)
		return 0;
	TRY(buffer_reserve(&masked, 0));
	TRY(mask_feed(mask, plain, strlen(plain), !was_cut, &masked));
	mask_reset(mask);
	free(*text);
	*text = take_pointer(&masked.data);
	return 0;
}

static int mask_event(struct mask *mask, struct event *event)
{
	char **const optional[] = { &event->source, &event->cwd, &event->input, &event->output,
				    &event->setup_script };

	TRY(mask_field(mask, &event->text, false));
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (*optional[i])
			TRY(mask_field(mask, optional[i], false));
	for (size_t i = 0; i < event->env.count; i++)
		TRY(mask_field(mask, &event->env.items[i], false));
	return 0;
}

static int mask_arguments(struct mask *mask, struct event *event)
{
	for (size_t i = 0; i < event->argv.count; i++)
		TRY(mask_field(mask, &event->argv.items[i],
			       (event->flags & EVENT_CUT) && i + 1 == event->argv.count));
	return 0;
}

static bool is_wanted(const struct event_reader *reader, uint32_t topic)
{
	if (topic == TOPIC_WRITES)
		return reader->what == OBSERVE_CHANGES;
	return topic == TOPIC_PATHS ? reader->what != OBSERVE_ACTIVITY : topic < TOPIC_COUNT;
}

static int handle_masked_event(struct event_reader *reader, struct event *event, bool had_secret)
{
	struct observations *seen = &reader->events.seen;
	const size_t index = seen->command_count;

	TRY(handle_event(reader, event));
	if (seen->command_count > index)
		seen->commands[index].had_secret = had_secret;
	return 0;
}

DEFINE_WIRE_RELEASE(release_event, struct event, event_codec)

int event_reader_feed(struct event_reader *reader, const struct frame *frame)
{
	AUTO(release_event) struct event event = { 0 };
	uint64_t masked;

	TRY(frame_decode(frame, event_codec, &event));
	if (!is_wanted(reader, event.topic))
		return 0;
	TRY(mask_event(&reader->mask, &event));
	masked = mask_count(&reader->mask);
	TRY(mask_arguments(&reader->mask, &event));
	if (!(event.flags & EVENT_GAP))
		return handle_masked_event(reader, &event, mask_count(&reader->mask) > masked);
	if (reader->events.seen.gap_count >= MAX_GAPS)
		return 0;
	return add_gap(reader, event.topic, event.flags & EVENT_TOTAL, strndup(event.text, 1024));
}

static int handle_shell_error(void *events, const char *name)
{
	return event_list_add_missing(events, (struct actor){ .command = NO_COMMAND }, name, true);
}

static int add_reader_gaps(struct event_reader *reader, const struct termination *termination)
{
	for (enum topic i = 0; i < TOPIC_COUNT; i++) {
		const uint64_t omitted = reader->events.seen.omitted[i];

		if (!is_wanted(reader, i))
			continue;
		if (omitted > 0)
			TRY(add_gap(reader, i, false,
				    format_text("the list is full, and %llu more were only counted",
						(unsigned long long)omitted)));
		if (termination->was_observed)
			continue;
		/* The supervisor takes at least one sample of a command that it observes. */
		if (reader->events.seen.sample_count > 0)
			TRY(add_gap(reader, i, false, strdup("the supervisor ran out of memory")));
		else
			TRY(add_gap(
				reader, i, true,
				strdup(termination->outcome == VITRO_CANCELLED
					       ? "the command was cancelled"
					       : "the command ended before it could be observed")));
	}
	return add_gap(reader, TOPIC_MISSING, false, strdup(SHELL_SEARCH_GAP));
}

int event_reader_finish(struct event_reader *reader, const struct termination *termination,
			const struct output outputs[3])
{
	if (!reader)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(reader->searches); i++)
		TRY(end_search(reader, &reader->searches[(reader->next_search + i) %
							 ARRAY_SIZE(reader->searches)]));
	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		TRY(find_shell_errors(&outputs[i].bytes, handle_shell_error, &reader->events));
	return add_reader_gaps(reader, termination);
}

struct event_reader *event_reader_new(enum observe what, const struct strlist *secrets)
{
	struct event_reader *reader = calloc(1, sizeof(*reader));

	if (reader) {
		reader->what = what;
		reader->events.lists_each_reader = what == OBSERVE_CHANGES;
		reader->mask.secrets = secrets;
	}
	return reader;
}

void event_reader_free(struct event_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(reader->searches); i++)
		free(reader->searches[i].name);
	event_list_release(&reader->events);
	mask_release(&reader->mask);
	free(reader);
}
