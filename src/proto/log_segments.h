/*
 * The main program's output on disk, which the keeper writes and the library reads.
 *
 * A segment is a file of frames, whose type is the stream and whose body is its bytes. It is named
 * for its offset: how many bytes of output came before it, over all starts of the sandbox. Lost
 * output therefore shows as a gap between one segment's end and the next one's offset, and takes no
 * space to record. Only the last segment grows, and one that ends in part of a frame is never added
 * to.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

#define LOG_DIRECTORY "logs"
/* A sandbox started by an older vitro has these files of frames, which precede the segments. */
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
/* Sets `disk_bytes` of each segment and returns the total. */
uint64_t log_segments_measure(int logs, struct log_segments *segments);
void log_segments_release(struct log_segments *segments);
/* Returns the disk space that OLD_LOG_FILE and LOG_FILE use in the sandbox's directory. */
uint64_t unsegmented_log_bytes(int dir);

/*
 * A gap at the end of the log has no later segment to reveal it. A separate file therefore holds an
 * offset that the output is known to have reached. It is created in advance and then only
 * overwritten.
 */
int log_end_create(int logs);
int log_end_write(int file, uint64_t offset);
int log_end_open(int logs);
/* Returns 0 if the file cannot be read. */
uint64_t log_end_read(int file);
