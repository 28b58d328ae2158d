/*
 * Holds untrusted objects apart from a repository. Only those that a commit needs, and that have
 * been checked, are then written to it. Objects that fail a check give VITRO_E_BAD_INPUT or
 * VITRO_E_TOO_LARGE, after which the quarantine can only be freed.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* An id here is 40 hexadecimal digits. */
#define OBJECT_ID_SIZE 41

struct quarantine;

struct quarantine_options {
	const char *objects;   /* the repository's directory of objects */
	const char *directory; /* an empty one. The caller puts loose objects in it, as XX/REST */
	const struct strlist *fallbacks; /* trusted directories of objects that it may have lost */
	bool is_partial;		 /* it is a partial clone */
};

int quarantine_new(const struct quarantine_options *options, struct quarantine **quarantine,
		   struct vitro_error *err);
void quarantine_free(struct quarantine *quarantine);

/* Returns whether the repository already has an object. */
bool quarantine_is_known(const struct quarantine *quarantine, const char *id);
int quarantine_add_pack(struct quarantine *quarantine, int fd, struct vitro_error *err);

/* Replaces the id of a tag by what it names. Returns 1 if that is a commit. */
int quarantine_peel(struct quarantine *quarantine, char id[static OBJECT_ID_SIZE],
		    struct vitro_error *err);
/* Checks a commit and all that it needs. Returns 1 if it was neither known nor checked before. */
int quarantine_check(struct quarantine *quarantine, const char *id, struct vitro_error *err);
/* Returns whether `ancestor` is found in the recent history of a checked commit. */
bool quarantine_reaches(struct quarantine *quarantine, const char *id, const char *ancestor);
/* Each object is written after those that it needs, so a kill leaves none incomplete. */
int quarantine_write(struct quarantine *quarantine, struct vitro_error *err);
