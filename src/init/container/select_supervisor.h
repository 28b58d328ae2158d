/*
 * Chooses among the supervisors in a container's volume. There are several once a container has
 * been upgraded: see supervisor_volume_upgrade() in engine/docker/supervisor_volume.h.
 */
#pragma once

/* Executes the supervisor that belongs to this container. Returns if that is this process. */
void select_supervisor(int argc, char **argv);
