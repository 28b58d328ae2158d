/*
 * Turns a tree on disk into records. The tree may be hostile, and may change meanwhile. Each file
 * is sent as a consistent snapshot, or else the transfer fails with file_has_changed().
 */
#pragma once

#include "fs/transfer/record.h"
#include "fs/walk.h"

enum sender_choice {
	SEND_ALL,
	SEND_EMPTY, /* a directory without its contents, or a file without its data */
	SEND_NOTHING,
};

struct sender_options {
	const char *label;   /* what messages call the top */
	bool layer;	     /* an overlay's whiteouts and opaque directories become records */
	bool skip_forbidden; /* skip entries that we lack permission to read */
	bool fails_on_own;   /* but still fail on those that this process's user owns */
	bool keeps_xattrs;
	/* If set, the tree is the part at this path of a larger one, and the sink is not finished.
	 */
	const char *prefix;
	/* An optional filter, called for every entry below the top. */
	enum sender_choice (*choose)(void *context, const struct walk_entry *entry);
	void *context;
};

/*
 * Sends the tree at `name` in `dir` and then finishes the sink. `name` may be a file or ".". No
 * symbolic link is followed.
 */
int sender_run(int dir, const char *name, const struct sender_options *options, struct sink *sink,
	       struct vitro_error *err);
