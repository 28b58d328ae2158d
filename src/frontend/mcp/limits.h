/* Limits on the resources that a client can make the server use. */
#pragma once

enum {
	MIB = 1 << 20,

	LONGEST_LINE = 16 * MIB,
	LONGEST_BATCH = 64,

	/* Beyond these limits, the input cannot be from a client. Only consecutive lines count. */
	LONGEST_SKIPPED_LINE = 1024 * MIB,
	MOST_BAD_LINES = 1000,
	MOST_BLANK_LINES = 1000000,

	MOST_SANDBOXES = 16,
	MOST_RUNNING_CALLS = 16,
	MOST_OPEN_CALLS = 1024, /* running or waiting */
	MOST_OPEN_BYTES = 128 * MIB,

	/* The official clients drop a connection at a line of 10 MB. */
	LONGEST_ANSWER = 9 * MIB + MIB / 2,
	/*
	 * The limit for one stream, as JSON. A reply has two, each as text and as structured
	 * content.
	 */
	LONGEST_QUOTE = 2 * MIB,

	LARGEST_FILE = 16 * MIB,
	/* A file of this size still fits in a reply as base64. */
	LARGEST_WHOLE_FILE = 5 * MIB,
	MOST_CHANGES = 1000,
};
