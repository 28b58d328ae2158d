#include "sandbox/observe/event_list.h"

#include <search.h>
#include <string.h>

/* The most bytes of text in each list. */
#define MAX_LIST_BYTES (16U << 20)
/* How many recent commands are searched for a process whose event names no command. */
#define RECENT_COMMANDS 256

static const size_t max_entries[TOPIC_COUNT] = {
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

/* Once a list is full it stays full, because commands are identified by their index. */
static bool has_room(struct event_list *events, enum topic topic, size_t count,
		     const struct event *event)
{
	size_t *bytes = &events->bytes[topic];

	if (count < max_entries[topic] && *bytes < MAX_LIST_BYTES) {
		*bytes += size_of(event);
		return true;
	}
	events->seen.omitted[topic]++;
	return false;
}

struct index_entry {
	size_t position;
	char *key;
};

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct index_entry *)a)->key, ((const struct index_entry *)b)->key);
}

static void free_entry(void *entry)
{
	if (entry)
		free(((struct index_entry *)entry)->key);
	free(entry);
}

#define LIST_IS_FULL (-2)

/*
 * Looks for an equal event in a list of `count` entries, and returns its index. If there is none,
 * reserves and returns the index `count`. Returns LIST_IS_FULL, or -1 if memory ran out. Events
 * with different `command` are not equal.
 */
static ssize_t find_or_reserve(struct event_list *events, const struct event *event,
			       int32_t command, size_t count)
{
	AUTO_FREE char *key =
		format_text("%u %u %u %d %s %s", event->topic, event->kind, event->port, command,
			    event->argv.count > 0 ? event->argv.items[0] : "", event->text);
	struct index_entry **found =
		key ? tfind(&(struct index_entry){ .key = key }, &events->index, compare_entries)
		    : NULL;
	struct index_entry *entry;

	if (found)
		return (ssize_t)(*found)->position;
	if (key && !has_room(events, event->topic, count, event))
		return LIST_IS_FULL;
	entry = key ? malloc(sizeof(*entry)) : NULL;
	if (entry)
		*entry = (struct index_entry){ count, take_pointer(&key) };
	if (entry && tsearch(entry, &events->index, compare_entries))
		return (ssize_t)count;
	free_entry(entry);
	return -1;
}

struct actor event_list_actor(const struct event_list *events, const struct event *event)
{
	const struct observations *seen = &events->seen;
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

int event_list_add_missing(struct event_list *events, struct actor by, const char *name,
			   bool is_from_shell)
{
	const struct event event = { .topic = TOPIC_MISSING, .text = (char *)name };
	struct observations *seen = &events->seen;
	const ssize_t position = find_or_reserve(events, &event, 0, seen->missing_count);

	if (position < 0)
		return position == LIST_IS_FULL ? 0 : -1;
	if ((size_t)position == seen->missing_count) {
		if (!ARRAY_ADD(seen->missing, seen->missing_count))
			return -1;
		seen->missing[position] =
			(struct seen_missing){ by, strdup(name), is_from_shell, 0 };
	}
	/*
	 * A shell also prints an error for a failed exec that was already observed. Count it once.
	 */
	seen->missing[position].times += seen->missing[position].is_from_shell == is_from_shell;
	return seen->missing[position].name ? 0 : -1;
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

static int add_command(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	const struct actor by = event_list_actor(events, event);
	const size_t size = size_of(event);
	struct seen_command *command;

	if (event->flags & EVENT_AMENDS) {
		if (events->bytes[TOPIC_COMMANDS] < MAX_LIST_BYTES)
			amend_command(seen, event);
		events->bytes[TOPIC_COMMANDS] += size;
		return 0;
	}
	if (!has_room(events, TOPIC_COMMANDS, seen->command_count, event))
		return 0;
	command = ARRAY_ADD(seen->commands, seen->command_count);
	if (!command)
		return -1;
	*command = (struct seen_command){ by, event->parent_pid, take_pointer(&event->text),
					  take_argv(event), event->flags & EVENT_CUT };
	return 0;
}

static int add_contact(struct event_list *events, struct event *event, struct seen_contact **list,
		       size_t *count)
{
	const struct actor by = event_list_actor(events, event);
	const ssize_t position = find_or_reserve(events, event, by.command, *count);

	if (position < 0)
		return position == LIST_IS_FULL ? 0 : -1;
	if ((size_t)position == *count) {
		if (!array_grow(list, count, sizeof(**list)))
			return -1;
		(*list)[position] = (struct seen_contact){
			.by = by,
			.kind = event->kind < CONTACT_OTHER ? event->kind : CONTACT_OTHER,
			.address = take_pointer(&event->text),
			.port = (uint16_t)event->port,
			.is_local = event->flags & EVENT_LOCAL,
		};
	}
	(*list)[position].exists |= (event->flags & EVENT_EXISTS) != 0;
	(*list)[position].times++;
	return 0;
}

static int add_connection(struct event_list *events, struct event *event)
{
	return add_contact(events, event, &events->seen.contacts, &events->seen.contact_count);
}

static int add_listener(struct event_list *events, struct event *event)
{
	return add_contact(events, event, &events->seen.listeners, &events->seen.listener_count);
}

static int add_escape(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	const struct actor by = event_list_actor(events, event);
	const ssize_t position = find_or_reserve(events, event, by.command, seen->escape_count);

	if (position < 0)
		return position == LIST_IS_FULL ? 0 : -1;
	if ((size_t)position == seen->escape_count) {
		if (!ARRAY_ADD(seen->escapes, seen->escape_count))
			return -1;
		seen->escapes[position] = (struct seen_escape){
			.by = by,
			.kind = event->kind < ESCAPE_KERNEL ? event->kind : ESCAPE_KERNEL,
			.call = strdup(event->argv.count > 0 ? event->argv.items[0] : ""),
			.detail = take_pointer(&event->text),
		};
	}
	seen->escapes[position].times++;
	return seen->escapes[position].call ? 0 : -1;
}

static int add_path(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	const ssize_t position = find_or_reserve(events, event, 0, seen->path_count);

	if (position < 0)
		return position == LIST_IS_FULL ? 0 : -1;
	if ((size_t)position == seen->path_count) {
		if (!ARRAY_ADD(seen->paths, seen->path_count))
			return -1;
		seen->paths[position] =
			(struct seen_path){ .by = event_list_actor(events, event),
					    .path = take_pointer(&event->text),
					    .existed = event->flags & EVENT_EXISTS };
	}
	seen->paths[position].was_opened |= (event->flags & EVENT_OPENED) != 0;
	seen->paths[position].for_writing |= (event->flags & EVENT_WRITING) != 0;
	seen->paths[position].times++;
	return 0;
}

static int add_decoy(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	struct seen_decoy *decoy;

	if (!has_room(events, TOPIC_DECOYS, seen->decoy_count, event))
		return 0;
	decoy = ARRAY_ADD(seen->decoys, seen->decoy_count);
	if (decoy)
		*decoy = (struct seen_decoy){ event_list_actor(events, event),
					      take_pointer(&event->text) };
	return decoy ? 0 : -1;
}

static int add_leftover(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	struct seen_leftover *leftover;

	if (!has_room(events, TOPIC_LEFTOVERS, seen->leftover_count, event))
		return 0;
	leftover = ARRAY_ADD(seen->leftovers, seen->leftover_count);
	if (leftover)
		*leftover =
			(struct seen_leftover){ event_list_actor(events, event), take_argv(event) };
	return leftover ? 0 : -1;
}

static int add_sample(struct event_list *events, struct event *event)
{
	struct observations *seen = &events->seen;
	struct seen_sample *sample;

	if (!has_room(events, TOPIC_SAMPLES, seen->sample_count, event))
		return 0;
	sample = ARRAY_ADD(seen->samples, seen->sample_count);
	if (sample)
		*sample = (struct seen_sample){ event->at_ns,
						event->memory_bytes < 0 ? -1 : event->memory_bytes,
						event->cpu_ns < 0 ? -1 : event->cpu_ns };
	return sample ? 0 : -1;
}

int event_list_add(struct event_list *events, struct event *event)
{
	static int (*const adders[TOPIC_COUNT])(struct event_list *, struct event *) = {
		[TOPIC_COMMANDS] = add_command,	  [TOPIC_CONTACTS] = add_connection,
		[TOPIC_LISTENERS] = add_listener, [TOPIC_ESCAPES] = add_escape,
		[TOPIC_DECOYS] = add_decoy,	  [TOPIC_PATHS] = add_path,
		[TOPIC_LEFTOVERS] = add_leftover, [TOPIC_SAMPLES] = add_sample,
	};

	return adders[event->topic](events, event);
}

static void free_contacts(struct seen_contact *contacts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(contacts[i].address);
	free(contacts);
}

static void release_lists(struct observations *seen)
{
	for (size_t i = 0; i < seen->command_count; i++) {
		free(seen->commands[i].path);
		strlist_release(&seen->commands[i].argv);
	}
	for (size_t i = 0; i < seen->missing_count; i++)
		free(seen->missing[i].name);
	for (size_t i = 0; i < seen->escape_count; i++) {
		free(seen->escapes[i].call);
		free(seen->escapes[i].detail);
	}
	for (size_t i = 0; i < seen->decoy_count; i++)
		free(seen->decoys[i].path);
	for (size_t i = 0; i < seen->path_count; i++)
		free(seen->paths[i].path);
	for (size_t i = 0; i < seen->leftover_count; i++)
		strlist_release(&seen->leftovers[i].argv);
	for (size_t i = 0; i < seen->gap_count; i++)
		free(seen->gaps[i].reason);
	free_contacts(seen->contacts, seen->contact_count);
	free_contacts(seen->listeners, seen->listener_count);
	free(seen->commands);
	free(seen->missing);
	free(seen->escapes);
	free(seen->decoys);
	free(seen->paths);
	free(seen->leftovers);
	free(seen->samples);
	free(seen->gaps);
}

void event_list_release(struct event_list *events)
{
	tdestroy(events->index, free_entry);
	release_lists(&events->seen);
}
