/*
 * Writes records as a plain tar archive: ustar, with pax headers where a name, a number, a time or
 * a sparse file needs them. Whiteouts get the ".wh." names of an OCI layer. Unless the sink is
 * finished, the archive gets no end marker. The caller must handle SIGPIPE.
 */
#pragma once

#include "fs/transfer/record.h"

struct tar_write_options {
	/*
	 * The name of the tree's root, borrowed. If it is NULL, only the root's contents are
	 * stored.
	 */
	const char *name;
	bool keep_setuid; /* also keeps setgid */
	bool is_layer;	  /* rejects files whose names look like whiteouts */
	bool fills_holes; /* for Docker and Podman, which cannot save a layer with a sparse entry */
	/* If set, this receives the archive instead of the descriptor. It sets errno on failure. */
	int (*write)(void *context, const void *bytes, size_t size);
	void *context;
	void (*set_owner)(struct record *record); /* may be NULL */
};

int tar_writer_new(int fd, const struct tar_write_options *options, struct sink **sink,
		   struct vitro_error *err);
