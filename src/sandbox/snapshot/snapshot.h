/* Takes, lists and removes a sandbox's snapshots. */
#pragma once

#include "engine/snapshot_store.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/store/handle.h"

/* The file index of the last state that was saved. Its mark is the id of that state's top layer. */
#define SNAPSHOT_INDEX "snapshot" INDEX_SUFFIX

/* Checks that the sandbox can have snapshots, takes its transition lock, and loads its table. */
int snapshots_open(const struct vitro_sandbox *sandbox, int *lock, struct snapshot_table *table,
		   struct vitro_error *err);
/* A NULL `label` means the latest. */
int snapshot_find(const struct vitro_sandbox *sandbox, const struct snapshot_table *table,
		  const char *label, struct snapshot **snapshot, struct vitro_error *err);
/* Saves the present files as the table's head and, unless `label` is NULL, as a new snapshot. */
int snapshot_take(const struct vitro_sandbox *sandbox, struct snapshot_table *table,
		  const char *label, work_finder *has_work, struct vitro_error *err);
