/*
 * Enforces the disk limit, which an overlay cannot. Counting the upper layers is slow, so the free
 * space of the file system under them is watched instead: only when that has shrunk by enough to
 * matter, whoever took it, are the layers counted, a little in each iteration of the loop.
 */
#pragma once

#include "base/event_loop.h"
#include "init/supervisor/files/layer_walk.h"

struct supervisor;

struct disk_scan {
	size_t layer;
	struct layer_walk walk;
	uint64_t bytes;
};

struct disk_watch {
	bool is_on;
	uint64_t free_bytes; /* at the last poll */
	uint64_t free_inodes;
	uint64_t next_poll;

	uint64_t image_bytes; /* in upper layers that began as copies */
	uint64_t used;	      /* at the last count */
	uint64_t growth;      /* upper bound on the growth since that count began */
	uint64_t allowed;     /* above the limit while it is passed, so that files can be removed */
	bool has_changed;
	int subscriber; /* receives each count, or -1 */

	bool is_counting;
	bool is_suspect; /* a write was refused, so being at the limit is to have reached it */
	struct disk_scan disk_scan;
	uint64_t count_began;
	uint64_t earliest_count;
	uint64_t latest_count;
};

int disk_watch_open(struct supervisor *sup, struct vitro_error *err);
/*
 * Takes ownership of the keeper's socket. The keeper's log may use what the files leave of the
 * limit.
 */
void disk_watch_subscribe(struct supervisor *sup, int socket);
/* While the sandbox is over its limit, a new command may remove files but not write them. */
void disk_watch_limit_child(const struct supervisor *sup, pid_t child);
void disk_watch_wake(struct supervisor *sup);
void disk_watch_watch(const struct supervisor *sup, struct loop *loop);
void disk_watch_step(struct supervisor *sup);
/* Checks whether the limit was reached since the last count. `suspect` forces a new count. */
void disk_watch_check_now(struct supervisor *sup, bool suspect);
/* Counts `bytes` as taken, if they are sure to fit. Otherwise only disk_has_room() can tell. */
bool disk_watch_reserve(struct supervisor *sup, uint64_t bytes);
/* Call it after a worker has taken an unknown amount of space. */
void disk_watch_note_allocation(struct supervisor *sup);
/* This may count the files, so it is for workers. */
bool disk_has_room(struct supervisor *sup, uint64_t bytes);
/* Returns how much of the usage is in the directory `path`, and has not changed after `since`. */
uint64_t disk_used_in(const struct supervisor *sup, const char *path, struct timespec since);
/* Measures the disk usage now. Returns -1 if it cannot. */
int64_t disk_used(const struct supervisor *sup);
