#include "sandbox/observe/event_list.h"

#include <string.h>
#include <sys/param.h>

#include "base/text/affix.h"
#include "sandbox/observe/merge.h"

/* The most bytes of text in each list. */
#define MAX_LIST_BYTES (32U << 20)
/* How many recent commands are searched for a process whose event names no command. */
#define RECENT_COMMANDS 256

static const size_t max_entries[TOPIC_COUNT] = {
	[TOPIC_COMMANDS] = 50000, [TOPIC_MISSING] = 1000,   [TOPIC_CONTACTS] = 10000,
	[TOPIC_LISTENERS] = 1000, [TOPIC_ESCAPES] = 1000,   [TOPIC_DECOYS] = 10000,
	[TOPIC_PATHS] = 50000,	  [TOPIC_LEFTOVERS] = 1000, [TOPIC_SAMPLES] = 4000,
	[TOPIC_WRITES] = 200000,
};

static size_t size_of(const struct event *event)
{
	const char *const texts[] = { event->text,  event->source, event->cwd,
				      event->input, event->output, event->setup_script };
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += texts[i] ? strlen(texts[i]) : 0;
	for (size_t i = 0; i < event->env.count; i++)
		size += strlen(event->env.items[i]) + 4 * sizeof(char *);
	for (size_t i = 0; i < event->argv.count; i++)
		size += strlen(event->argv.items[i]) + 4 * sizeof(char *);
	return size;
}

/* Any of the arrays in struct observations. */
struct list {
	void *items;
	size_t *count;
	size_t item_size;
};

#define LIST(name, count) \
	((struct list){ &events->seen.name, &events->seen.count, sizeof(*events->seen.name) })

static void *check_allocation(struct event_list *events, void *allocated)
{
	events->is_out_of_memory |= !allocated;
	return allocated;
}

/*
 * Returns a zeroed entry for the event, or NULL. Once a list is full it stays full, because
 * commands are identified by their index.
 */
static void *append(struct event_list *events, const struct event *event, struct list list)
{
	size_t *bytes = &events->bytes[event->topic];

	if (*list.count >= max_entries[event->topic] || *bytes >= MAX_LIST_BYTES) {
		events->seen.omitted[event->topic]++;
		return NULL;
	}
	*bytes += size_of(event);
	return check_allocation(events, array_grow(list.items, list.count, list.item_size));
}

static const char *first_word(const struct event *event)
{
	return event->argv.count > 0 ? event->argv.items[0] : "";
}

/* Like append(), but an equal event with the same `command` shares its entry. */
static void *find_or_append(struct event_list *events, const struct event *event, int32_t command,
			    struct list list)
{
	AUTO_FREE char *key = format_text("%u %u %u %d %s %s", event->topic, event->kind,
					  event->port, command, first_word(event), event->text);
	json_t *position;
	void *entry;

	if (!check_allocation(events, key))
		return NULL;
	position = json_object_get(events->index, key);
	if (position)
		return *(char **)list.items + (size_t)json_integer_value(position) * list.item_size;
	entry = append(events, event, list);
	if (!entry)
		return NULL;
	if (!events->index)
		events->index = json_object();
	position = json_integer((json_int_t)*list.count - 1);
	events->is_out_of_memory |= json_object_set_new_nocheck(events->index, key, position) < 0;
	return entry;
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

static struct strlist take_list(struct strlist *list)
{
	const struct strlist taken = *list;

	*list = (struct strlist){ 0 };
	return taken;
}

int event_list_add_missing(struct event_list *events, struct actor by, const char *name,
			   bool is_from_shell)
{
	const struct event event = { .topic = TOPIC_MISSING, .text = (char *)name };
	struct seen_missing *missing =
		find_or_append(events, &event, 0, LIST(missing, missing_count));

	if (missing && !missing->name)
		*missing = (struct seen_missing){ by, check_allocation(events, strdup(name)),
						  is_from_shell, 0 };
	/* A shell also prints an error for a failed exec that was observed. Count it once. */
	if (missing && missing->is_from_shell == is_from_shell)
		missing->times++;
	return events->is_out_of_memory ? -1 : 0;
}

static void amend_command(struct event_list *events, struct event *event)
{
	const bool has_room = events->bytes[TOPIC_COMMANDS] < MAX_LIST_BYTES;
	struct seen_command *command;

	events->bytes[TOPIC_COMMANDS] += size_of(event);
	if (!has_room || event->command < 0 || (size_t)event->command >= events->seen.command_count)
		return;
	command = &events->seen.commands[event->command];
	if (command->argv.count > 0)
		return;
	command->argv = take_list(&event->argv);
	command->is_cut = event->flags & EVENT_CUT;
}

static void add_command(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_command *command = append(events, event, LIST(commands, command_count));

	if (command)
		*command = (struct seen_command){
			by,
			event->parent_pid,
			take_pointer(&event->text),
			take_list(&event->argv),
			.is_cut = event->flags & EVENT_CUT,
			.cwd = take_pointer(&event->cwd),
			.real_path = take_pointer(&event->source),
			.input = take_pointer(&event->input),
			.output = take_pointer(&event->output),
			.env = take_list(&event->env),
			.setup_script = take_pointer(&event->setup_script),
		};
}

static void add_contact(struct event_list *events, struct event *event, struct actor by)
{
	const struct list list = event->topic == TOPIC_LISTENERS ? LIST(listeners, listener_count)
								 : LIST(contacts, contact_count);
	struct seen_contact *contact = find_or_append(events, event, by.command, list);

	if (!contact)
		return;
	events->steps += starts_with(event->text, STEP_PREFIX);
	if (contact->times == 0)
		*contact = (struct seen_contact){
			.by = by,
			.kind = event->kind < CONTACT_OTHER ? event->kind : CONTACT_OTHER,
			.address = take_pointer(&event->text),
			.port = (uint16_t)event->port,
			.is_local = event->flags & EVENT_LOCAL,
		};
	contact->exists |= (event->flags & EVENT_EXISTS) != 0;
	contact->times++;
}

static void add_escape(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_escape *escape =
		find_or_append(events, event, by.command, LIST(escapes, escape_count));

	if (!escape)
		return;
	if (escape->times == 0)
		*escape = (struct seen_escape){
			.by = by,
			.kind = event->kind < ESCAPE_KERNEL ? event->kind : ESCAPE_KERNEL,
			.call = check_allocation(events, strdup(first_word(event))),
			.detail = take_pointer(&event->text),
		};
	escape->times++;
}

static void add_path(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_path *path = find_or_append(
		events, event, events->lists_each_reader ? by.command : 0, LIST(paths, path_count));

	if (!path)
		return;
	if (path->times == 0)
		*path = (struct seen_path){ by, take_pointer(&event->text),
					    .existed = event->flags & EVENT_EXISTS };
	path->was_opened |= (event->flags & EVENT_OPENED) != 0;
	path->for_writing |= (event->flags & EVENT_WRITING) != 0;
	path->times++;
}

static void add_decoy(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_decoy *decoy;

	/* Each step of a process counts as another reader. */
	event->port = events->steps;
	decoy = find_or_append(events, event, by.command, LIST(decoys, decoy_count));
	if (decoy && !decoy->path)
		*decoy = (struct seen_decoy){ by, take_pointer(&event->text) };
}

/* Their order matters, so only a write that repeats the last one is dropped. */
static void add_write(struct event_list *events, struct event *event, struct actor by)
{
	const size_t count = events->seen.write_count;
	struct seen_write *write = count > 0 ? &events->seen.writes[count - 1] : NULL;

	if (event->kind > WRITE_MODE ||
	    (write && write->by.command == by.command && write->kind == event->kind &&
	     !event->source && strcmp(write->path, event->text) == 0))
		return;
	write = append(events, event, LIST(writes, write_count));
	if (write)
		*write = (struct seen_write){ by, event->kind, take_pointer(&event->text),
					      take_pointer(&event->source) };
}

static void add_leftover(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_leftover *leftover = append(events, event, LIST(leftovers, leftover_count));

	if (leftover)
		*leftover = (struct seen_leftover){ by, take_list(&event->argv) };
}

static void add_sample(struct event_list *events, struct event *event, struct actor by)
{
	struct seen_sample *sample = append(events, event, LIST(samples, sample_count));

	if (sample)
		*sample = (struct seen_sample){ by.at_ns, MAX(event->memory_bytes, -1),
						MAX(event->cpu_ns, -1) };
}

int event_list_add(struct event_list *events, struct event *event)
{
	static void (*const adders[TOPIC_COUNT])(struct event_list *, struct event *,
						 struct actor) = {
		[TOPIC_COMMANDS] = add_command,	  [TOPIC_CONTACTS] = add_contact,
		[TOPIC_LISTENERS] = add_contact,  [TOPIC_ESCAPES] = add_escape,
		[TOPIC_DECOYS] = add_decoy,	  [TOPIC_PATHS] = add_path,
		[TOPIC_LEFTOVERS] = add_leftover, [TOPIC_SAMPLES] = add_sample,
		[TOPIC_WRITES] = add_write,
	};

	if (event->topic == TOPIC_COMMANDS && (event->flags & EVENT_AMENDS))
		amend_command(events, event);
	else
		adders[event->topic](events, event, event_list_actor(events, event));
	return events->is_out_of_memory ? -1 : 0;
}

static void free_contacts(struct seen_contact *contacts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(contacts[i].address);
	free(contacts);
}

void event_list_release(struct event_list *events)
{
	struct observations *seen = &events->seen;

	json_decref(events->index);
	for (size_t i = 0; i < seen->command_count; i++) {
		free(seen->commands[i].path);
		strlist_release(&seen->commands[i].argv);
		free(seen->commands[i].cwd);
		free(seen->commands[i].real_path);
		free(seen->commands[i].input);
		free(seen->commands[i].output);
		free(seen->commands[i].setup_script);
		strlist_release(&seen->commands[i].env);
	}
	for (size_t i = 0; i < seen->write_count; i++) {
		free(seen->writes[i].path);
		free(seen->writes[i].source);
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
	free(seen->writes);
	free(seen->samples);
	free(seen->gaps);
}
