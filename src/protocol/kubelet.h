/* What the library and a pod's supervisor must agree on about the kubelet. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* It tells every container where the API server is. No workload gets these. */
static inline bool is_kubelets_variable(const char *name)
{
	return strncmp(name, "KUBERNETES_SERVICE_", strlen("KUBERNETES_SERVICE_")) == 0 ||
	       strncmp(name, "KUBERNETES_PORT", strlen("KUBERNETES_PORT")) == 0;
}
