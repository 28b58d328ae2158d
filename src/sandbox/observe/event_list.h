/* Accumulates observed events in bounded lists, and merges duplicates. */
#pragma once

#include "proto/event.h"
#include "sandbox/observe/observe.h"

/* A zeroed struct is empty. */
struct sightings {
	struct observations seen;
	void *index; /* a tsearch() tree for finding duplicates */
	size_t bytes[TOPIC_COUNT];
};

/* Adds an event of any topic except TOPIC_MISSING. It may take ownership of the event's strings. */
int sightings_add(struct sightings *sightings, struct event *event);
int sightings_add_missing(struct sightings *sightings, struct actor by, const char *name,
			  bool is_from_shell);
/* Attributes the event to one of the commands seen so far. */
struct actor sightings_actor(const struct sightings *sightings, const struct event *event);
void sightings_release(struct sightings *sightings);
