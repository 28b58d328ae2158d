/* All that a client can make the server hold. */
#pragma once

enum {
	MIB = 1 << 20,

	LONGEST_LINE = 16 * MIB,
	LONGEST_BATCH = 64,

	/* Past these, the input is not from a client. The lines are counted in a row. */
	LONGEST_SKIPPED_LINE = 1024 * MIB,
	MOST_BAD_LINES = 1000,
	MOST_BLANK_LINES = 1000000,

	MOST_SANDBOXES = 16,
	MOST_RUNNING_CALLS = 16,
	MOST_OPEN_CALLS = 1024, /* running or waiting */
	MOST_OPEN_BYTES = 128 * MIB,

	/* The official clients drop a connection at a line of 10 MB. */
	LONGEST_ANSWER = 9 * MIB + MIB / 2,
	/* One stream, as JSON. An answer has two, each as text and as structured content. */
	LONGEST_QUOTE = 2 * MIB,

	LARGEST_FILE = 16 * MIB,
	/* In base64 it still fits an answer. */
	LARGEST_WHOLE_FILE = 5 * MIB,
	MOST_CHANGES = 1000,
};
