/* Inspects a container from the inside, instead of trusting what the engine reports. */
#pragma once

#include "init/supervisor/supervisor.h"

/*
 * Assigns each limit to the engine if the container's cgroup enforces it, or else to the watchdog.
 */
void detect_enforcers(struct sandbox_cgroup *cgroup, struct limit limits[LIMIT_COUNT]);
/* Reads the limits that the container already has. */
void detect_limits(struct sandbox_cgroup *cgroup, struct limit limits[LIMIT_COUNT]);
/* Returns the time at which the container was created. */
struct timespec detect_creation_time(void);
int detect_files(const struct container_mounts *mounts, struct file_view *files,
		 struct vitro_error *err);
