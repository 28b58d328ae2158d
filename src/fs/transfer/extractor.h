/*
 * Writes records to disk. Nothing lands outside the top, whatever the records say and whatever
 * links are there already. Missing parents are made. A file that is cut short is removed.
 * On the host and in a sandbox, a file gets its name only once it is whole, and an entry replaces
 * another in one step.
 */
#pragma once

#include "fs/transfer/record.h"

#define PLACER_MAX_ENTRIES 10000000U
/* Directories get their modes and times last, so their paths are held until then. */
#define PLACER_MAX_DIRECTORY_BYTES (256U << 20)

enum place_policy {
	/*
	 * The caller owns everything, and the umask applies. Nothing is setuid or setgid, FIFOs are
	 * left out, no link is followed, and a hard link can lead only to a file of these records.
	 */
	PLACE_ON_HOST,
	/*
	 * `uid` and `gid` own everything that is new, and nothing is setuid or setgid. A link to a
	 * directory is followed, inside `root`. The umask applies.
	 */
	PLACE_IN_SANDBOX,
	/*
	 * These two keep owners and whole modes, and let any entry replace any other. A link among
	 * an entry's parents is followed as if the top were "/". Where an id is not mapped, the
	 * caller stays the owner and the setuid and setgid bits go.
	 */
	PLACE_LAYER,  /* whiteouts are stored as an overlay with userxattr reads them */
	PLACE_MERGED, /* whiteouts remove what they name */
};

struct placer_options {
	enum place_policy policy;
	/* The top is `name` in `dir`, or with no name `dir` itself. All of these are borrowed. */
	int dir;
	const char *name;
	const char *label;    /* what messages call the top */
	bool wants_directory; /* a top that is anything else is VITRO_E_NO_SUCH_PATH */

	/* Past these, VITRO_E_TOO_LARGE. */
	uint64_t max_bytes;	    /* of data; 0 is no limit */
	uint64_t max_entries;	    /* 0 is PLACER_MAX_ENTRIES */
	const char *max_bytes_name; /* for the message, such as "the disk limit"; may be NULL */

	/* For PLACE_IN_SANDBOX alone, where `label` must be the top's path in `root`. */
	int root;
	uid_t uid;
	gid_t gid;
};

int placer_new(const struct placer_options *options, struct sink **sink, struct vitro_error *err);
