/*
 * Turns a tree on disk into records. The tree may be hostile, and may change meanwhile. Each file
 * is sent as it was at one time, or else the failure is file_has_changed().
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
	bool skip_forbidden; /* what may not be read is left out, and is no error */
	bool insists_on_own; /* but not what belongs to this process's user */
	/* May be NULL. It is asked about everything below the top. */
	enum sender_choice (*choose)(void *context, const struct walk_entry *entry);
	void *context;
};

/*
 * Sends `name` in `dir`, which may be a file or ".", as the top, following no link. Then
 * it finishes the sink.
 */
int sender_run(int dir, const char *name, const struct sender_options *options, struct sink *sink,
	       struct vitro_error *err);
