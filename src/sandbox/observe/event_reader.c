#include "sandbox/observe/event_reader.h"

#include <string.h>

#include "fs/path.h"
#include "sandbox/observe/shell_errors.h"

#define MAX_GAPS 256

static int add_gap(struct witness *witness, enum topic topic, bool is_total, char *reason)
{
	struct observations *seen = &witness->sightings.seen;
	struct seen_gap *gap = reason ? ARRAY_ADD(seen->gaps, seen->gap_count) : NULL;

	if (gap)
		*gap = (struct seen_gap){ topic, is_total, reason };
	else
		free(reason);
	return gap ? 0 : -1;
}

static int end_search(struct witness *witness, struct search *search)
{
	AUTO_FREE char *name = take_pointer(&search->name);

	return name ? sightings_add_missing(&witness->sightings, search->by, name, false) : 0;
}

static struct search *find_search(struct witness *witness, const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(witness->searches); i++) {
		struct search *search = &witness->searches[i];

		if (search->name && search->by.pid == event->pid &&
		    strcmp(path_last_name(search->name), path_last_name(event->text)) == 0)
			return search;
	}
	return NULL;
}

static int handle_failed_exec(struct witness *witness, struct event *event)
{
	const bool is_searched = event->flags & EVENT_SEARCHED;
	struct search *search = find_search(witness, event);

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
	search = &witness->searches[witness->next_search++ % ARRAY_SIZE(witness->searches)];
	TRY(end_search(witness, search));
	search->by = sightings_actor(&witness->sightings, event);
	search->name = strdup(is_searched ? path_last_name(event->text) : event->text);
	return search->name ? 0 : -1;
}

static int handle_event(struct witness *witness, struct event *event)
{
	if (event->topic == TOPIC_MISSING)
		return handle_failed_exec(witness, event);
	if (event->topic == TOPIC_COMMANDS && !(event->flags & EVENT_AMENDS)) {
		struct search *successful = find_search(witness, event);

		if (successful)
			free(take_pointer(&successful->name));
	}
	return sightings_add(&witness->sightings, event);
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

static void release_event(struct event *event)
{
	wire_free(event_codec, event);
}

int witness_hear(struct witness *witness, const struct frame *frame)
{
	AUTO(release_event) struct event event = { 0 };

	TRY(frame_decode(frame, event_codec, &event));
	if (event.topic >= TOPIC_COUNT ||
	    (event.topic == TOPIC_PATHS && witness->what < OBSERVE_PATHS))
		return 0;
	TRY(mask_field(&witness->mask, &event.text, false));
	for (size_t i = 0; i < event.argv.count; i++)
		TRY(mask_field(&witness->mask, &event.argv.items[i],
			       (event.flags & EVENT_CUT) && i + 1 == event.argv.count));
	if (!(event.flags & EVENT_GAP))
		return handle_event(witness, &event);
	if (witness->sightings.seen.gap_count >= MAX_GAPS)
		return 0;
	return add_gap(witness, event.topic, event.flags & EVENT_TOTAL, strndup(event.text, 1024));
}

static int handle_shell_error(void *sightings, const char *name)
{
	return sightings_add_missing(sightings, (struct actor){ .command = NO_COMMAND }, name,
				     true);
}

static int add_reader_gaps(struct witness *witness, const struct ending *ending)
{
	for (enum topic i = 0; i < TOPIC_COUNT; i++) {
		const uint64_t omitted = witness->sightings.seen.omitted[i];

		if (i == TOPIC_PATHS && witness->what < OBSERVE_PATHS)
			continue;
		if (omitted > 0)
			TRY(add_gap(witness, i, false,
				    format_text("the list is full, and %llu more were only counted",
						(unsigned long long)omitted)));
		if (ending->was_observed)
			continue;
		/* Every supervisor that supports observation takes at least one sample. */
		if (witness->sightings.seen.sample_count > 0)
			TRY(add_gap(witness, i, false, strdup("the supervisor ran out of memory")));
		else
			TRY(add_gap(witness, i, true,
				    strdup(ending->outcome == VITRO_CANCELLED
						   ? "the command was cancelled"
						   : "an older vitro started this sandbox, and "
						     "cannot observe; restart it")));
	}
	return add_gap(
		witness, TOPIC_MISSING, false,
		strdup("a shell looks for a program without trying to run it, so one that it "
		       "lacks is known only if its error message is in the captured output"));
}

int witness_conclude(struct witness *witness, const struct ending *ending,
		     const struct output outputs[3])
{
	if (!witness)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(witness->searches); i++)
		TRY(end_search(witness, &witness->searches[(witness->next_search + i) %
							   ARRAY_SIZE(witness->searches)]));
	for (int i = VITRO_STDOUT; i <= VITRO_STDERR; i++)
		TRY(find_complaints(&outputs[i].bytes, handle_shell_error, &witness->sightings));
	return add_reader_gaps(witness, ending);
}

struct witness *witness_new(enum observe what, const struct strlist *secrets)
{
	struct witness *witness = calloc(1, sizeof(*witness));

	if (witness) {
		witness->what = what;
		witness->mask.secrets = secrets;
	}
	return witness;
}

void witness_free(struct witness *witness)
{
	if (!witness)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(witness->searches); i++)
		free(witness->searches[i].name);
	sightings_release(&witness->sightings);
	mask_release(&witness->mask);
	free(witness);
}
