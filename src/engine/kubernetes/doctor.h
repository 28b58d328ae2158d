#pragma once

#include "engine/doctor_report.h"

/* Checks kubectl, the cluster, and each right of data/kubernetes/role.yaml. */
void kubernetes_examine(struct checkup *checkup);
