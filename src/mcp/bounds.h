/* All that a client can make the server hold. */
#pragma once

enum {
	MIB = 1 << 20,

	LONGEST_LINE = 16 * MIB,
	LONGEST_BATCH = 64,

	MOST_SANDBOXES = 16,
	MOST_RUNNING_CALLS = 16,
	MOST_OPEN_CALLS = 1024, /* running or waiting */
	MOST_OPEN_BYTES = 128 * MIB,

	LARGEST_FILE = 16 * MIB,
	/* In base64 it stays below the 10 MB at which the official clients drop a connection. */
	LARGEST_WHOLE_FILE = 5 * MIB,
	MOST_CHANGES = 1000,
};
