/* Inspects a container from the inside, instead of trusting what the engine reports. */
#pragma once

#include "init/supervisor/supervisor.h"

/*
 * Assigns each limit to the engine if the container's cgroup enforces it, or else to the watchdog.
 */
void find_enforcers(struct box *box, struct limit limits[LIMIT_COUNT]);
/* Reads the limits that the container already has. */
void find_limits(struct box *box, struct limit limits[LIMIT_COUNT]);
/* Returns the time at which the container was created. */
struct timespec find_birth(void);
int find_files(const struct lodging *lodging, struct file_view *files, struct vitro_error *err);
