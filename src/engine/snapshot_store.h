/*
 * Keeps the layers of snapshots, which sandboxes and their forks share. A layer never changes:
 *
 *	snapshots/ID/root    a tree in overlay form, if the engine mounts it, or else
 *	snapshots/ID/stream  a record stream (fs/transfer/stream.h)
 *
 * A layer stays as long as one of the two files below names it in some sandbox's directory.
 */
#pragma once

#include "base/error.h"
#include "base/wire.h"

#define SNAPSHOTS_PART "snapshots"
#define SNAPSHOT_ROOT "root"
#define SNAPSHOT_STREAM "stream"

struct snapshot_layer {
	uint64_t id;
	uint64_t size;
};

struct snapshot_stack {
	struct snapshot_layer *layers; /* lowest first */
	size_t count;
};

struct snapshot {
	char *label;
	int64_t created;
	uint64_t size; /* of the layer that it added */
	struct snapshot_stack stack;
	bool had_unapplied;   /* when it was taken */
	bool is_left_behind;  /* a later rollback went to an earlier snapshot */
	uint64_t apply_count; /* when it was taken */
};

/* A sandbox's snapshots. Changing them needs its transition lock. */
struct snapshot_table {
	struct snapshot *items; /* oldest first */
	size_t count;
	uint32_t last_number;
	struct snapshot_stack head; /* the state that was saved last, even if it has no label */
};

/* What a rollback or a fork has put under a sandbox's files. Changing it needs the files lease. */
struct snapshot_base {
	struct snapshot_stack stack;
	bool is_pending; /* the files are still from before, and the next launch replaces them */
	char *label;	 /* of a rollback's snapshot; NULL in a fork */
	uint64_t serial; /* counts the rollbacks */
};

wire_codec snapshot_stack_codec;
wire_codec snapshot_codec;
wire_codec snapshot_table_codec;
wire_codec snapshot_base_codec;
DEFINE_WIRE_RELEASE(snapshot_table_release, struct snapshot_table, snapshot_table_codec)
DEFINE_WIRE_RELEASE(snapshot_base_release, struct snapshot_base, snapshot_base_codec)
#define AUTO_SNAPSHOT_TABLE AUTO(snapshot_table_release)
#define AUTO_SNAPSHOT_BASE AUTO(snapshot_base_release)

/* A missing file loads as a zeroed structure. A stored one survives a crash. */
int snapshot_table_load(int sandbox_dir, struct snapshot_table *table, struct vitro_error *err);
int snapshot_base_load(int sandbox_dir, struct snapshot_base *base, struct vitro_error *err);
int snapshot_base_store(int sandbox_dir, const struct snapshot_base *base, struct vitro_error *err);
/* Unless `staged` is NULL, that entry of `sandbox_dir` first becomes the layer `id`. */
int snapshot_table_store(int sandbox_dir, const struct snapshot_table *table, const char *staged,
			 uint64_t id, struct vitro_error *err);

/* Returns whether the sandbox has either file. */
bool snapshot_store_is_used(int sandbox_dir);
/* Deletes both files of a sandbox that is being removed, and collects the layers if it had any. */
void snapshot_store_forget(int sandbox_dir);

/* Sets `path` to an absolute path without symbolic links. `part` is SNAPSHOT_ROOT or _STREAM. */
int snapshot_layer_path(uint64_t id, const char *part, char **path, struct vitro_error *err);
/* Fails unless each layer has that part. */
int snapshot_stack_check(const struct snapshot_stack *stack, const char *part,
			 struct vitro_error *err);

/* Lists, relative to VITRO_HOME, the layers that no sandbox uses but those with an id in `gone`. */
int snapshot_store_list_unused(const struct strlist *gone, struct strlist *paths,
			       struct vitro_error *err);
/* Leaves every layer that no sandbox uses to the next sweep. */
int snapshot_store_collect(struct vitro_error *err);
