/* Finds out why a pod's stream ended. The pod is about to be deleted, and the evidence with it. */
#pragma once

#include "proto/launch.h"

/*
 * Waits a few seconds for the cluster to report a cause. The error's `fault` distinguishes the
 * cases.
 */
void pod_failure_await(const struct container_plan *plan, struct vitro_error *why);
/* Asks once. Replaces `why` and returns true if the pod has ended or been deleted. */
bool pod_failure_check(const struct container_plan *plan, struct vitro_error *why);
