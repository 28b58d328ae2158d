/*
 * The main program's output on disk, which the keeper writes and the library reads.
 *
 * A segment is a file of frames, whose type is the stream and whose body is its bytes. It is named
 * for its offset: how many bytes of output came before it, over all starts of the sandbox. So a gap
 * and its size show wherever a segment ends before the next begins, and marking one takes no space.
 * Only the last segment grows, and one that ends in part of a frame is never added to.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

#define LOG_DIRECTORY "logs"
/* A sandbox that an older vitro started has these files of frames, which come before those. */
#define OLD_LOG_FILE "log.old"
#define LOG_FILE "log"

struct log_segment {
	uint64_t offset;
	uint64_t disk_bytes; /* 0 until log_segments_measure() */
};

struct log_segments {
	struct log_segment *items; /* oldest first */
	size_t count;
};

struct segment_name {
	char text[24];
};

#define AUTO_LOG_SEGMENTS AUTO(log_segments_release)

/* `logs` is a descriptor of LOG_DIRECTORY. */
struct segment_name segment_name(uint64_t offset);
int log_segments_list(int logs, struct log_segments *segments);
/* Returns the sum. */
uint64_t log_segments_measure(int logs, struct log_segments *segments);
void log_segments_release(struct log_segments *segments);
/* What OLD_LOG_FILE and LOG_FILE take in the sandbox's directory. */
uint64_t unsegmented_log_bytes(int dir);

/*
 * A gap at the end has no later segment to show it. So a file, which is made ahead and then only
 * overwritten, holds an offset that the output is known to have reached.
 */
int log_end_create(int logs);
int log_end_write(int file, uint64_t offset);
int log_end_open(int logs);
/* 0 if it cannot be read. */
uint64_t log_end_read(int file);
