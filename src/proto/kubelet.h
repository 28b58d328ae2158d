/* Kubelet behaviour that both the library and a pod's supervisor depend on. */
#pragma once

#include "base/text/affix.h"

/* The kubelet sets these in every container to locate the API server. No workload gets them. */
static inline bool is_kubelet_variable(const char *name)
{
	return starts_with(name, "KUBERNETES_SERVICE_") || starts_with(name, "KUBERNETES_PORT");
}
