/* Waits until a pod is running, or until it is clear that it never will. */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/pod_watch.h"

int pod_wait_until_running(struct pod_watch *watch, const struct fetch_options *fetch,
			   struct vitro_error *err);
