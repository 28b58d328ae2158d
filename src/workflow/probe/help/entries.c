#include "workflow/probe/help/entries.h"

#include <stdio.h>

#include "base/text/utf8.h"

void help_entry_release(struct help_entry *entry)
{
	strlist_release(&entry->names);
	buffer_release(&entry->description);
	*entry = (struct help_entry){ 0 };
}

int help_entry_add_name(struct help_entry *entry, struct slice name)
{
	char copy[HELP_MAX_NAME_LENGTH + 1];

	if (name.size == 0 || name.size > HELP_MAX_NAME_LENGTH ||
	    entry->names.count > HELP_MAX_ALIASES)
		return 0;
	snprintf(copy, sizeof(copy), "%.*s", (int)name.size, name.at);
	return strlist_has(&entry->names, copy) ? 0 : strlist_add(&entry->names, copy);
}

int help_entry_describe(struct help_entry *entry, const char *text)
{
	struct buffer *description = &entry->description;

	while (*(text += help_indent(text)) && description->size < HELP_MAX_DESCRIPTION) {
		const size_t length = strcspn(text, " ");

		TRY(buffer_printf(description, "%s%.*s", description->size ? " " : "", (int)length,
				  text));
		text += length;
		if (description->size >= HELP_MAX_DESCRIPTION) {
			buffer_resize(description,
				      utf8_round_down(description->data, HELP_MAX_DESCRIPTION));
			return buffer_printf(description, "...");
		}
	}
	return 0;
}

void help_list_release(struct help_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		help_entry_release(&list->entries[i]);
	free(list->entries);
	json_decref(list->index);
	*list = (struct help_list){ 0 };
}

struct help_entry *help_list_find(const struct help_list *list, struct slice name)
{
	char key[HELP_MAX_NAME_LENGTH + 1];
	const json_t *position;

	if (name.size > HELP_MAX_NAME_LENGTH)
		return NULL;
	snprintf(key, sizeof(key), "%.*s", (int)name.size, name.at);
	position = json_object_get(list->index, key);
	return position ? &list->entries[json_integer_value(position)] : NULL;
}

static int merge(struct help_list *list, struct help_entry *own, const struct help_entry *entry)
{
	for (size_t i = 0; i < entry->names.count; i++) {
		const char *name = entry->names.items[i];

		if (help_list_find(list, slice_of(name)))
			continue;
		TRY(help_entry_add_name(own, slice_of(name)));
		TRY(json_object_set_new_nocheck(list->index, name,
						json_integer(own - list->entries)));
	}
	if (own->value == HELP_VALUE_UNKNOWN)
		own->value = entry->value;
	if (own->evidence < entry->evidence)
		own->evidence = entry->evidence;
	if (own->description.size > 0 || entry->description.size == 0)
		return 0;
	return buffer_append(&own->description, entry->description.data, entry->description.size);
}

int help_list_add(struct help_list *list, const struct help_entry *entry)
{
	struct help_entry *own = NULL;

	if (entry->names.count == 0)
		return 0;
	if (!list->index && !(list->index = json_object()))
		return -1;
	for (size_t i = 0; i < entry->names.count && !own; i++)
		own = help_list_find(list, slice_of(entry->names.items[i]));
	if (!own && list->count == HELP_MAX_ENTRIES) {
		list->is_full = true;
		return 0;
	}
	if (!own && !(own = ARRAY_ADD(list->entries, list->count)))
		return -1;
	return merge(list, own, entry);
}

int help_list_add_name(struct help_list *list, struct slice name, enum help_evidence evidence)
{
	AUTO_HELP_ENTRY struct help_entry entry = { .evidence = evidence };

	TRY(help_entry_add_name(&entry, name));
	return help_list_add(list, &entry);
}

int help_list_extend(struct help_list *list, const struct help_list *more)
{
	list->is_full |= more->is_full;
	for (size_t i = 0; i < more->count; i++)
		TRY(help_list_add(list, &more->entries[i]));
	return 0;
}

size_t help_list_count(const struct help_list *list, enum help_evidence least)
{
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++)
		count += list->entries[i].evidence >= least;
	return count;
}
