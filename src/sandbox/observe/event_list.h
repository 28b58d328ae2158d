/* Accumulates observed events in bounded lists, and merges duplicates. */
#pragma once

#include <jansson.h>

#include "proto/event.h"
#include "sandbox/observe/observe.h"

/* A zeroed struct is empty. */
struct event_list {
	struct observations seen;
	json_t *index; /* maps an event to its position in its list, to find duplicates */
	size_t bytes[TOPIC_COUNT];
	bool lists_each_reader; /* a path has an entry for each command, and not one for all */
	uint32_t steps;		/* how many were marked, as in merge.h */
	bool is_out_of_memory;
};

/* Adds an event of any topic except TOPIC_MISSING. It may take ownership of the event's strings. */
int event_list_add(struct event_list *events, struct event *event);
int event_list_add_missing(struct event_list *events, struct actor by, const char *name,
			   bool is_from_shell);
/* Attributes the event to one of the commands seen so far. */
struct actor event_list_actor(const struct event_list *events, const struct event *event);
void event_list_release(struct event_list *events);
