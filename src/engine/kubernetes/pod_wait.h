/* Waits until a pod runs, or until it is plain that it will not. */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/pod_watch.h"

int arrival_await(struct watch *watch, const struct fetching *fetching, struct vitro_error *err);
