/* The checks that `vitro doctor` runs on a cluster before it tries to start a sandbox. */
#pragma once

#include "engine/engine.h"

/* Checks kubectl, the cluster, and each permission in data/kubernetes/role.yaml. */
void kubernetes_check_host(const struct engine *engine, struct doctor_report *report);
