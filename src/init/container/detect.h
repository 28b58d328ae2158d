/* What a supervisor finds out about a container from the inside. An engine's word is not taken. */
#pragma once

#include "init/supervisor/supervisor.h"

/* A limit is the engine's if the container's cgroup has it, and otherwise the watchdog's. */
void find_enforcers(struct box *box, struct limit limits[LIMIT_COUNT]);
/* The limits that the container happens to have. */
void find_limits(struct box *box, struct limit limits[LIMIT_COUNT]);
/* When the container was made. */
struct timespec find_birth(void);
int find_files(const struct lodging *lodging, struct file_view *files, struct vitro_error *err);
