/*
 * Writes records as a plain tar archive: ustar, with pax headers where a name, a number or a
 * sparse file needs them. Whiteouts get the ".wh." names of an OCI layer. Unless the sink is
 * finished, the archive gets no end. The caller deals with SIGPIPE.
 */
#pragma once

#include "fs/transfer/record.h"

struct tar_write_options {
	/* The top's name, borrowed. With NULL, the archive holds only what is below the top. */
	const char *name;
	bool keep_setuid; /* and setgid */
	bool is_layer;	  /* so a file with the name of a whiteout cannot be in it */
	/* If set, it gets the archive in place of the descriptor. It fails with errno. */
	int (*write)(void *context, const void *bytes, size_t size);
	void *context;
};

int tar_writer_new(int fd, const struct tar_write_options *options, struct sink **sink,
		   struct vitro_error *err);
