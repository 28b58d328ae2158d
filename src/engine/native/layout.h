/* Builds the plan of a sandbox's file system. A directory must be added before its contents. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

int layout_directory(struct native_plan *plan, const char *path, mode_t mode);
int layout_text(struct native_plan *plan, const char *path, const char *text);
int layout_overlay(struct native_plan *plan, const char *target, const struct strlist *lowers,
		   bool optional);
/* Every mount is nosuid and nodev. */
int layout_mount(struct native_plan *plan, enum mount_kind kind, const char *source,
		 const char *target, uint64_t attributes);
/* Returns whether a MOUNT_FILE, MOUNT_TEXT or MOUNT_EMPTY mount masks `path`. */
bool layout_is_masked(const struct native_plan *plan, const char *path);
