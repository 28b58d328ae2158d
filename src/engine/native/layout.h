/* Adds to the plan of a sandbox's file system. A directory must be added before what is in it. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

int layout_node(struct native_plan *plan, const char *path, mode_t mode, const void *content,
		size_t size);
int layout_directory(struct native_plan *plan, const char *path, mode_t mode);
int layout_text(struct native_plan *plan, const char *path, const char *text);
/* A file of the host's that anyone may read. */
int layout_copy(struct native_plan *plan, const char *path);
int layout_overlay(struct native_plan *plan, const char *target, const struct strlist *lowers,
		   bool optional);
/* Every mount is nosuid and nodev. */
int layout_mount(struct native_plan *plan, enum mount_kind kind, const char *source,
		 const char *target, uint64_t attributes);
/* Whether a MOUNT_FILE, a MOUNT_TEXT or a MOUNT_EMPTY lies over `path`. */
bool layout_covers(const struct native_plan *plan, const char *path);
