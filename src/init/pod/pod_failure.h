/* Finds out why a pod's stream ended. The pod is about to be deleted, and the evidence with it. */
#pragma once

#include "proto/launch.h"

/* Waits a few seconds for the cluster to know. The error's fault tells the cases apart. */
void inquest_hold(const struct container_plan *plan, struct vitro_error *why);
/* For a stream that never began: replaces `why` if the pod has ended or gone. */
void inquest_review(const struct container_plan *plan, struct vitro_error *why);
