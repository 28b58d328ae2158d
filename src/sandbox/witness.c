#include "sandbox/witness.h"

#include <search.h>
#include <string.h>

#include "base/path.h"
#include "sandbox/complaints.h"

#define MOST_GAPS 256
/* Of text, in each list. */
#define MOST_BYTES (16U << 20)
/* How far back a process that lost its mark is looked for. */
#define RECENT_COMMANDS 256

static const size_t most_entries[TOPIC_COUNT] = {
	[TOPIC_COMMANDS] = 50000, [TOPIC_MISSING] = 1000,   [TOPIC_CONTACTS] = 10000,
	[TOPIC_LISTENERS] = 1000, [TOPIC_ESCAPES] = 1000,   [TOPIC_DECOYS] = 1000,
	[TOPIC_PATHS] = 50000,	  [TOPIC_LEFTOVERS] = 1000, [TOPIC_SAMPLES] = 4000,
};

static size_t size_of(const struct event *event)
{
	size_t size = strlen(event->text);

	for (size_t i = 0; i < event->argv.count; i++)
		size += strlen(event->argv.items[i]) + 4 * sizeof(char *);
	return size;
}

/* A list that was once full stays so: commands are known by their place. */
static bool has_room(struct witness *witness, enum topic topic, size_t count,
		     const struct event *event)
{
	size_t *bytes = &witness->bytes[topic];

	if (count < most_entries[topic] && *bytes < MOST_BYTES) {
		*bytes += size_of(event);
		return true;
	}
	witness->seen.omitted[topic]++;
	return false;
}

struct known {
	size_t place;
	char *key;
};

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct known *)a)->key, ((const struct known *)b)->key);
}

static void free_entry(void *entry)
{
	if (entry)
		free(((struct known *)entry)->key);
	free(entry);
}

#define LIST_IS_FULL (-2)

/*
 * The place of the event's like in a list of `count`, or `count` itself, which is then taken.
 * Otherwise LIST_IS_FULL, or -1 for want of memory. `command` tells likes apart.
 */
static ssize_t place_of(struct witness *witness, const struct event *event, int32_t command,
			size_t count)
{
	AUTO_FREE char *key =
		format_text("%u %u %u %d %s %s", event->topic, event->kind, event->port, command,
			    event->argv.count > 0 ? event->argv.items[0] : "", event->text);
	struct known **found =
		key ? tfind(&(struct known){ .key = key }, &witness->index, compare_entries) : NULL;
	struct known *entry;

	if (found)
		return (ssize_t)(*found)->place;
	if (key && !has_room(witness, event->topic, count, event))
		return LIST_IS_FULL;
	entry = key ? malloc(sizeof(*entry)) : NULL;
	if (entry)
		*entry = (struct known){ count, take_pointer(&key) };
	if (entry && tsearch(entry, &witness->index, compare_entries))
		return (ssize_t)count;
	free_entry(entry);
	return -1;
}

static struct actor actor_of(const struct witness *witness, const struct event *event)
{
	const struct observations *seen = &witness->seen;
	struct actor actor = { event->pid, NO_COMMAND, event->at_ns };

	if (event->command >= 0 && (size_t)event->command < seen->command_count)
		actor.command = event->command;
	for (size_t i = seen->command_count; event->command < 0 && event->pid > 0 && i-- > 0 &&
					     seen->command_count - i <= RECENT_COMMANDS;) {
		const int32_t pid = seen->commands[i].by.pid;

		if (pid == event->pid || (pid == event->parent_pid && actor.command < 0))
			actor.command = (int32_t)i;
		if (pid == event->pid)
			break;
	}
	return actor;
}

static struct strlist take_argv(struct event *event)
{
	const struct strlist argv = event->argv;

	event->argv = (struct strlist){ 0 };
	return argv;
}

static int add_gap(struct witness *witness, enum topic topic, bool is_total, char *reason)
{
	struct observations *seen = &witness->seen;
	struct seen_gap *gap = reason ? ARRAY_ADD(seen->gaps, seen->gap_count) : NULL;

	if (gap)
		*gap = (struct seen_gap){ topic, is_total, reason };
	else
		free(reason);
	return gap ? 0 : -1;
}

static int add_missing(struct witness *witness, struct actor by, const char *name,
		       bool is_from_shell)
{
	const struct event like = { .topic = TOPIC_MISSING, .text = (char *)name };
	struct observations *seen = &witness->seen;
	const ssize_t place = place_of(witness, &like, 0, seen->missing_count);

	if (place < 0)
		return place == LIST_IS_FULL ? 0 : -1;
	if ((size_t)place == seen->missing_count) {
		if (!ARRAY_ADD(seen->missing, seen->missing_count))
			return -1;
		seen->missing[place] = (struct seen_missing){ by, strdup(name), is_from_shell, 0 };
	}
	/* A shell also complains of an exec that was seen. */
	seen->missing[place].times += seen->missing[place].is_from_shell == is_from_shell;
	return seen->missing[place].name ? 0 : -1;
}

static int end_search(struct witness *witness, struct search *search)
{
	AUTO_FREE char *name = take_pointer(&search->name);

	return name ? add_missing(witness, search->by, name, false) : 0;
}

static struct search *search_of(struct witness *witness, const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(witness->searches); i++) {
		struct search *search = &witness->searches[i];

		if (search->name && search->by.pid == event->pid &&
		    strcmp(path_last_name(search->name), path_last_name(event->text)) == 0)
			return search;
	}
	return NULL;
}

static int hear_of_missing(struct witness *witness, struct event *event)
{
	const bool is_searched = event->flags & EVENT_SEARCHED;
	struct search *search = search_of(witness, event);

	if (search) {
		const char *bare = path_last_name(search->name);

		/* A second folder shows that it is a search, whatever argv[0] was. */
		if (strcmp(search->name, event->text) != 0)
			memmove(search->name, bare, strlen(bare) + 1);
		return 0;
	}
	search = &witness->searches[witness->next_search++ % ARRAY_SIZE(witness->searches)];
	TRY(end_search(witness, search));
	search->by = actor_of(witness, event);
	search->name = strdup(is_searched ? path_last_name(event->text) : event->text);
	return search->name ? 0 : -1;
}

static void amend_command(struct observations *seen, struct event *event)
{
	struct seen_command *command;

	if (event->command < 0 || (size_t)event->command >= seen->command_count)
		return;
	command = &seen->commands[event->command];
	if (command->argv.count > 0)
		return;
	command->argv = take_argv(event);
	command->is_cut = event->flags & EVENT_CUT;
}

static int hear_of_command(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	struct search *search = search_of(witness, event);
	const struct actor by = actor_of(witness, event);
	const size_t size = size_of(event);
	struct seen_command *command;

	if (event->flags & EVENT_AMENDS) {
		if (witness->bytes[TOPIC_COMMANDS] < MOST_BYTES)
			amend_command(seen, event);
		witness->bytes[TOPIC_COMMANDS] += size;
		return 0;
	}
	if (search)
		free(take_pointer(&search->name));
	if (!has_room(witness, TOPIC_COMMANDS, seen->command_count, event))
		return 0;
	command = ARRAY_ADD(seen->commands, seen->command_count);
	if (!command)
		return -1;
	*command = (struct seen_command){ by, event->parent_pid, take_pointer(&event->text),
					  take_argv(event), event->flags & EVENT_CUT };
	return 0;
}

static int add_contact(struct witness *witness, struct event *event, struct seen_contact **list,
		       size_t *count)
{
	const struct actor by = actor_of(witness, event);
	const ssize_t place = place_of(witness, event, by.command, *count);

	if (place < 0)
		return place == LIST_IS_FULL ? 0 : -1;
	if ((size_t)place == *count) {
		if (!array_grow(list, count, sizeof(**list)))
			return -1;
		(*list)[place] = (struct seen_contact){
			.by = by,
			.kind = event->kind < CONTACT_OTHER ? event->kind : CONTACT_OTHER,
			.address = take_pointer(&event->text),
			.port = (uint16_t)event->port,
			.is_local = event->flags & EVENT_LOCAL,
		};
	}
	(*list)[place].exists |= (event->flags & EVENT_EXISTS) != 0;
	(*list)[place].times++;
	return 0;
}

static int hear_of_contact(struct witness *witness, struct event *event)
{
	return add_contact(witness, event, &witness->seen.contacts, &witness->seen.contact_count);
}

static int hear_of_listener(struct witness *witness, struct event *event)
{
	return add_contact(witness, event, &witness->seen.listeners, &witness->seen.listener_count);
}

static int hear_of_escape(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	const struct actor by = actor_of(witness, event);
	const ssize_t place = place_of(witness, event, by.command, seen->escape_count);

	if (place < 0)
		return place == LIST_IS_FULL ? 0 : -1;
	if ((size_t)place == seen->escape_count) {
		if (!ARRAY_ADD(seen->escapes, seen->escape_count))
			return -1;
		seen->escapes[place] = (struct seen_escape){
			.by = by,
			.kind = event->kind < ESCAPE_KERNEL ? event->kind : ESCAPE_KERNEL,
			.call = strdup(event->argv.count > 0 ? event->argv.items[0] : ""),
			.detail = take_pointer(&event->text),
			.was_denied = true,
		};
	}
	seen->escapes[place].times++;
	return seen->escapes[place].call ? 0 : -1;
}

static int hear_of_path(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	const ssize_t place = place_of(witness, event, 0, seen->path_count);

	if (place < 0)
		return place == LIST_IS_FULL ? 0 : -1;
	if ((size_t)place == seen->path_count) {
		if (!ARRAY_ADD(seen->paths, seen->path_count))
			return -1;
		seen->paths[place] = (struct seen_path){ .by = actor_of(witness, event),
							 .path = take_pointer(&event->text),
							 .existed = event->flags & EVENT_EXISTS };
	}
	seen->paths[place].was_opened |= (event->flags & EVENT_OPENED) != 0;
	seen->paths[place].for_writing |= (event->flags & EVENT_WRITING) != 0;
	seen->paths[place].times++;
	return 0;
}

static int hear_of_decoy(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	struct seen_decoy *decoy;

	if (!has_room(witness, TOPIC_DECOYS, seen->decoy_count, event))
		return 0;
	decoy = ARRAY_ADD(seen->decoys, seen->decoy_count);
	if (decoy)
		*decoy =
			(struct seen_decoy){ actor_of(witness, event), take_pointer(&event->text) };
	return decoy ? 0 : -1;
}

static int hear_of_leftover(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	struct seen_leftover *leftover;

	if (!has_room(witness, TOPIC_LEFTOVERS, seen->leftover_count, event))
		return 0;
	leftover = ARRAY_ADD(seen->leftovers, seen->leftover_count);
	if (leftover)
		*leftover = (struct seen_leftover){ actor_of(witness, event), take_argv(event) };
	return leftover ? 0 : -1;
}

static int hear_of_sample(struct witness *witness, struct event *event)
{
	struct observations *seen = &witness->seen;
	struct seen_sample *sample;

	if (!has_room(witness, TOPIC_SAMPLES, seen->sample_count, event))
		return 0;
	sample = ARRAY_ADD(seen->samples, seen->sample_count);
	if (sample)
		*sample = (struct seen_sample){ event->at_ns,
						event->memory_bytes < 0 ? -1 : event->memory_bytes,
						event->cpu_ns < 0 ? -1 : event->cpu_ns };
	return sample ? 0 : -1;
}

/* Text that was cut may end in the start of a secret, which is then left off. */
static int mask_field(const struct strlist *secrets, char **text, bool was_cut)
{
	AUTO(mask_release) struct mask mask = { .secrets = secrets };
	AUTO_BUFFER struct buffer masked = { 0 };
	const char *plain = *text ? *text : "";

	if (*text && secrets->count == 0)
		return 0;
	TRY(buffer_reserve(&masked, 0));
	TRY(mask_feed(&mask, plain, strlen(plain), !was_cut, &masked));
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
	static int (*const hearers[TOPIC_COUNT])(struct witness *, struct event *) = {
		[TOPIC_COMMANDS] = hear_of_command, [TOPIC_MISSING] = hear_of_missing,
		[TOPIC_CONTACTS] = hear_of_contact, [TOPIC_LISTENERS] = hear_of_listener,
		[TOPIC_ESCAPES] = hear_of_escape,   [TOPIC_DECOYS] = hear_of_decoy,
		[TOPIC_PATHS] = hear_of_path,	    [TOPIC_LEFTOVERS] = hear_of_leftover,
		[TOPIC_SAMPLES] = hear_of_sample,
	};
	AUTO(release_event) struct event event = { 0 };

	TRY(frame_decode(frame, event_codec, &event));
	if (event.topic >= TOPIC_COUNT ||
	    (event.topic == TOPIC_PATHS && witness->what < OBSERVE_PATHS))
		return 0;
	TRY(mask_field(witness->secrets, &event.text, false));
	for (size_t i = 0; i < event.argv.count; i++)
		TRY(mask_field(witness->secrets, &event.argv.items[i],
			       (event.flags & EVENT_CUT) && i + 1 == event.argv.count));
	if (!(event.flags & EVENT_GAP))
		return hearers[event.topic](witness, &event);
	if (witness->seen.gap_count >= MOST_GAPS)
		return 0;
	return add_gap(witness, event.topic, event.flags & EVENT_TOTAL, strndup(event.text, 1024));
}

static int hear_complaint(void *witness, const char *name)
{
	return add_missing(witness, (struct actor){ .command = NO_COMMAND }, name, true);
}

static int add_own_gaps(struct witness *witness, const struct ending *ending)
{
	for (enum topic i = 0; i < TOPIC_COUNT; i++) {
		const uint64_t omitted = witness->seen.omitted[i];

		if (i == TOPIC_PATHS && witness->what < OBSERVE_PATHS)
			continue;
		if (omitted > 0)
			TRY(add_gap(witness, i, false,
				    format_text("the list is full, and %llu more were only counted",
						(unsigned long long)omitted)));
		if (ending->was_observed)
			continue;
		/* Whatever can observe takes a sample. */
		if (witness->seen.sample_count > 0)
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
		       "lacks is known only if its complaint is in the captured output"));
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
		TRY(find_complaints(&outputs[i].bytes, hear_complaint, witness));
	return add_own_gaps(witness, ending);
}

struct witness *witness_new(enum observe what, const struct strlist *secrets)
{
	struct witness *witness = calloc(1, sizeof(*witness));

	if (witness) {
		witness->what = what;
		witness->secrets = secrets;
	}
	return witness;
}

void witness_free(struct witness *witness)
{
	if (!witness)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(witness->searches); i++)
		free(witness->searches[i].name);
	tdestroy(witness->index, free_entry);
	observations_release(&witness->seen);
	free(witness);
}
