/*
 * An engine's own settings can add mounts and devices to every container, and not all of them can
 * be turned off from outside. So the supervisor accounts for each, and refuses what is left over.
 */
#pragma once

#include "proto/messages.h"

int check_mounts(const struct lodging *lodging, bool is_pod, struct vitro_error *err);
/* Only for a first start. No engine adds a device later, and a workload cannot make one. */
int check_devices(struct vitro_error *err);
/* An engine fills /etc/hosts and /etc/resolv.conf from the machine's own. This undoes that. */
int replace_name_files(const struct lodging *lodging, bool has_network, struct vitro_error *err);
