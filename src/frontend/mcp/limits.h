/* Limits on the resources that a client can make the server use. */
#pragma once

enum {
	MIB = 1 << 20,

	MAX_LINE_BYTES = 16 * MIB,
	MAX_BATCH_MESSAGES = 64,

	/* Beyond these limits, the input cannot be from a client. Only consecutive lines count. */
	MAX_SKIPPED_LINE_BYTES = 1024 * MIB,
	MAX_BAD_LINES = 1000,
	MAX_BLANK_LINES = 1000000,

	MAX_SANDBOXES = 16,
	MAX_RUNNING_CALLS = 16,
	MAX_OPEN_CALLS = 1024, /* running or waiting */
	MAX_OPEN_BYTES = 128 * MIB,

	/* The official clients drop a connection at a line of 10 MB. */
	MAX_REPLY_BYTES = 9 * MIB + MIB / 2,
	/*
	 * The limit for one stream, as JSON. A reply has two, each as text and as structured
	 * content.
	 */
	MAX_EXCERPT_BYTES = 2 * MIB,

	MAX_FILE_BYTES = 16 * MIB,
	/* A file of this size still fits in a reply as base64. */
	MAX_BASE64_FILE_BYTES = 5 * MIB,
	MAX_CHANGES = 1000,
};
