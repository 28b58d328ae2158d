/* Waits until a pod is running, or until it is clear that it never will. */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/pod_watch.h"

int arrival_await(struct watch *watch, const struct fetching *fetching, struct vitro_error *err);
