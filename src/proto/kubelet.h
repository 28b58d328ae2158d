/* What the library and a pod's supervisor must agree on about the kubelet. */
#pragma once

#include "base/text/affix.h"

/* It tells every container where the API server is. No workload gets these. */
static inline bool is_kubelets_variable(const char *name)
{
	return starts_with(name, "KUBERNETES_SERVICE_") || starts_with(name, "KUBERNETES_PORT");
}
