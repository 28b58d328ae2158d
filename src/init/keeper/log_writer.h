/*
 * Appends to the log's segments, within the room that the sandbox's files leave of its disk limit.
 * Where room runs out, the oldest segments but the first go: the program is never killed or held up
 * for what it prints, its files can still be written, and its latest output is there to read.
 */
#pragma once

#include <vitro.h>

#include "proto/log_segments.h"

struct log_writer {
	int logs;
	int end_file;
	int file; /* the last segment, or -1 if the next piece begins a new one */
	uint64_t file_size;
	uint64_t offset; /* of the next byte of output */
	struct log_segments segments;
	uint64_t disk_bytes; /* of all segments, with the open one counted as full */
	uint64_t segment_size;
	uint64_t limit;
	uint64_t unsegmented_bytes;
	uint64_t file_bytes; /* what the sandbox's files take of the limit */
};

/* `dir` is the sandbox's directory. */
int log_writer_open(struct log_writer *writer, int dir, uint64_t limit);
/* What cannot be stored becomes a gap. */
void log_writer_append(struct log_writer *writer, enum vitro_stream stream, const char *bytes,
		       size_t size);
/* Leaves a gap for output that never came here, and notes where the log ends. */
void log_writer_skip(struct log_writer *writer, uint64_t size);
void log_writer_set_file_bytes(struct log_writer *writer, uint64_t file_bytes);
