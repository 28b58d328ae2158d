#include "sandbox/observe/merge.h"

#include <string.h>

#include "base/text/affix.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/process/result.h"

/* Bounds each joined list, as the event reader bounds those of one command. */
#define MAX_MERGED_ENTRIES 200000U

/* An array in struct observations whose entries start with a struct actor. */
struct list {
	enum topic topic;
	size_t items;
	size_t count;
	size_t item_size;
};

#define LIST(topic, name, count)                                                                  \
	{                                                                                         \
		topic, offsetof(struct observations, name), offsetof(struct observations, count), \
			sizeof(*((struct observations *)NULL)->name)                              \
	}

static const struct list lists[] = {
	LIST(TOPIC_COMMANDS, commands, command_count),
	LIST(TOPIC_MISSING, missing, missing_count),
	LIST(TOPIC_CONTACTS, contacts, contact_count),
	LIST(TOPIC_LISTENERS, listeners, listener_count),
	LIST(TOPIC_ESCAPES, escapes, escape_count),
	LIST(TOPIC_DECOYS, decoys, decoy_count),
	LIST(TOPIC_PATHS, paths, path_count),
	LIST(TOPIC_LEFTOVERS, leftovers, leftover_count),
	LIST(TOPIC_WRITES, writes, write_count),
};

static void *member_at(struct observations *seen, size_t offset)
{
	return (char *)seen + offset;
}

static int add_gap(struct observations *seen, enum topic topic, bool is_total, const char *reason)
{
	struct seen_gap *gap;
	AUTO_FREE char *copy = strdup(reason);

	for (size_t i = 0; i < seen->gap_count; i++)
		if (seen->gaps[i].topic == topic && strcmp(seen->gaps[i].reason, reason) == 0)
			return 0;
	gap = copy ? ARRAY_ADD(seen->gaps, seen->gap_count) : NULL;
	if (gap)
		*gap = (struct seen_gap){ topic, is_total, take_pointer(&copy) };
	return gap ? 0 : -1;
}

/* `first_command` is where the commands of `from` go, or NO_COMMAND if there is no room. */
static int move_list(struct observations *to, struct observations *from, const struct list *list,
		     int32_t first_command, uint64_t offset_ns)
{
	size_t *to_count = member_at(to, list->count);
	const size_t count = *(size_t *)member_at(from, list->count);
	char *source = *(char **)member_at(from, list->items);

	to->omitted[list->topic] += from->omitted[list->topic];
	if (*to_count + count > MAX_MERGED_ENTRIES) {
		to->omitted[list->topic] += count;
		return add_gap(to, list->topic, list->topic == TOPIC_COMMANDS, "the list is full");
	}
	for (size_t i = 0; i < count; i++, source += list->item_size) {
		struct actor *by =
			array_grow(member_at(to, list->items), to_count, list->item_size);

		if (!by)
			return -1;
		memcpy(by, source, list->item_size);
		memset(source, 0, list->item_size);
		by->at_ns += offset_ns;
		if (by->command != NO_COMMAND)
			by->command = first_command == NO_COMMAND ? NO_COMMAND
								  : by->command + first_command;
	}
	return 0;
}

static int copy_samples(struct observations *to, const struct observations *from,
			uint64_t offset_ns)
{
	const int64_t cpu_ns = to->sample_count > 0 ? to->samples[to->sample_count - 1].cpu_ns : 0;

	for (size_t i = 0; i < from->sample_count; i++) {
		struct seen_sample *sample = ARRAY_ADD(to->samples, to->sample_count);

		if (!sample)
			return -1;
		*sample = from->samples[i];
		sample->at_ns += offset_ns;
		if (sample->cpu_ns >= 0 && cpu_ns > 0 &&
		    __builtin_add_overflow(sample->cpu_ns, cpu_ns, &sample->cpu_ns))
			sample->cpu_ns = -1;
	}
	return 0;
}

static int copy_attempts(struct connections *to, const struct connections *from)
{
	struct attempt *joined;

	to->omitted += from->omitted;
	if (from->count == 0 || to->count + from->count > MAX_MERGED_ENTRIES) {
		to->omitted += from->count;
		return 0;
	}
	joined = reallocarray(to->attempts, to->count + from->count, sizeof(*joined));
	if (!joined)
		return -1;
	memcpy(joined + to->count, from->attempts, from->count * sizeof(*joined));
	to->attempts = joined;
	to->count += from->count;
	return 0;
}

int result_merge_observations(struct vitro_result *first, struct vitro_result *later,
			      const char *phase, uint64_t offset_ns)
{
	struct observations *to, *from;
	int32_t first_command;

	if (!first->event_reader || !later->event_reader)
		return 0;
	to = &first->event_reader->events.seen;
	from = &later->event_reader->events.seen;
	for (size_t i = 0; i < from->command_count; i++)
		from->commands[i].phase = phase;
	if (first == later)
		return 0;

	first_command = to->command_count + from->command_count > MAX_MERGED_ENTRIES
				? NO_COMMAND
				: (int32_t)to->command_count;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		TRY(move_list(to, from, &lists[i], first_command, offset_ns));
	for (size_t i = 0; i < from->gap_count; i++)
		TRY(add_gap(to, from->gaps[i].topic, from->gaps[i].is_total, from->gaps[i].reason));
	TRY(copy_samples(to, from, offset_ns));
	return copy_attempts(&first->connections, &later->connections);
}

struct mark {
	uint64_t at_ns;
	uint32_t step;
	int32_t command; /* that stands for the step, or NO_COMMAND */
};

struct marks {
	struct mark *items;
	size_t count;
	int32_t marker; /* the command that made them */
};

static void marks_release(struct marks *marks)
{
	free(marks->items);
}

static int take_marks(struct observations *seen, struct marks *marks)
{
	size_t kept = 0;

	marks->items = calloc(seen->contact_count + 1, sizeof(*marks->items));
	if (!marks->items)
		return -1;
	for (size_t i = 0; i < seen->contact_count; i++) {
		const struct seen_contact contact = seen->contacts[i];

		if (contact.kind != CONTACT_UNIX || !starts_with(contact.address, STEP_PREFIX) ||
		    contact.by.command == NO_COMMAND ||
		    (marks->count > 0 && contact.by.command != marks->marker)) {
			seen->contacts[kept++] = contact;
			continue;
		}
		marks->marker = contact.by.command;
		marks->items[marks->count++] =
			(struct mark){ contact.by.at_ns,
				       (uint32_t)strtoul(contact.address + strlen(STEP_PREFIX),
							 NULL, 10),
				       NO_COMMAND };
		free(contact.address);
	}
	seen->contact_count = kept;
	return 0;
}

/* Returns the last mark before an event of the marking process, or NULL. */
static struct mark *find_mark(const struct marks *marks, const struct actor *by)
{
	size_t low = 0;

	for (size_t high = by->command == marks->marker ? marks->count : 0; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (marks->items[middle].at_ns <= by->at_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? &marks->items[low - 1] : NULL;
}

static int add_step_command(struct observations *seen, int32_t marker, struct mark *mark)
{
	struct seen_command *step = ARRAY_ADD(seen->commands, seen->command_count);
	const struct seen_command *parent = &seen->commands[marker];

	if (!step)
		return -1;
	mark->command = (int32_t)seen->command_count - 1;
	*step = (struct seen_command){ .by = { parent->by.pid, marker, mark->at_ns },
				       .parent_pid = parent->parent_pid,
				       .path = strdup(parent->path),
				       .step = mark->step,
				       .is_step = true };
	if ((parent->cwd && !(step->cwd = strdup(parent->cwd))) ||
	    (parent->input && !(step->input = strdup(parent->input))))
		return -1;
	return step->path ? strlist_extend(&step->argv, &parent->argv) : -1;
}

static int move_to_steps(struct observations *seen, const struct list *list,
			 const struct marks *marks)
{
	char *item = *(char **)member_at(seen, list->items);

	for (size_t i = 0; i < *(size_t *)member_at(seen, list->count); i++) {
		struct actor *by = (struct actor *)(item + i * list->item_size);
		struct mark *mark = find_mark(marks, by);

		if (mark && mark->command == NO_COMMAND)
			TRY(add_step_command(seen, marks->marker, mark));
		if (mark)
			by->command = mark->command;
	}
	return 0;
}

int result_split_steps(struct vitro_result *result)
{
	AUTO(marks_release) struct marks marks = { .marker = NO_COMMAND };
	struct observations *seen;

	if (!result->event_reader)
		return 0;
	seen = &result->event_reader->events.seen;
	TRY(take_marks(seen, &marks));
	for (size_t i = 0; i < seen->command_count; i++) {
		struct seen_command *command = &seen->commands[i];
		const struct mark *mark = find_mark(&marks, &command->by);

		if (mark)
			command->step = mark->step;
		else if (command->by.command != NO_COMMAND)
			command->step = seen->commands[command->by.command].step;
	}
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (lists[i].topic != TOPIC_COMMANDS)
			TRY(move_to_steps(seen, &lists[i], &marks));
	return 0;
}
