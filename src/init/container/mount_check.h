/*
 * Checks a container for mounts and devices that vitro did not request. An engine's configuration
 * can add them to every container, and not all of that can be turned off from outside.
 */
#pragma once

#include "proto/messages.h"

int check_mounts(const struct container_mounts *mounts, bool is_pod, struct vitro_error *err);
/* Fails, naming SELinux, if that is in use and one of the user's mounts cannot be read. */
int check_labels(const struct container_mounts *mounts, struct vitro_error *err);
/*
 * Needed only at the first start. No engine adds a device later, and a workload cannot create one.
 */
int check_devices(struct vitro_error *err);
/* An engine fills /etc/hosts and /etc/resolv.conf from the machine's own. This undoes that. */
int replace_name_files(const struct container_mounts *mounts, struct vitro_error *err);
