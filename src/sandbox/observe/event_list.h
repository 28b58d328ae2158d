/* The lists of observations while they grow: bounded, and with what repeats merged. */
#pragma once

#include "proto/event.h"
#include "sandbox/observe/observe.h"

/* Zeroed, they are empty. */
struct sightings {
	struct observations seen;
	void *index; /* a tsearch() tree of all that is merged when it repeats */
	size_t bytes[TOPIC_COUNT];
};

/* For any topic but TOPIC_MISSING. It may take the event's text. */
int sightings_add(struct sightings *sightings, struct event *event);
int sightings_add_missing(struct sightings *sightings, struct actor by, const char *name,
			  bool is_from_shell);
/* Who did it, among the commands so far. */
struct actor sightings_actor(const struct sightings *sightings, const struct event *event);
void sightings_release(struct sightings *sightings);
