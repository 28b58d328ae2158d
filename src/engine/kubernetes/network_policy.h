/* The NetworkPolicies that vitro makes, and those of others, which add to them. */
#pragma once

#include "engine/kubernetes/kubectl.h"

/* Its value on a pod is one of these three. vitro's policies select by it. */
#define NETWORK_LABEL "vitro.network"
#define FENCED "none"
#define UNFENCED "outbound"
#define LISTENING "listener"

/* Makes vitro's policies if they are missing, and gives all that the namespace has. */
int policies_provide(const struct kubectl *kubectl, json_t **policies, struct vitro_error *err);
/* Refuses unless they deny all egress to a pod with `labels`, and none allows any. */
int policies_check(const json_t *policies, const json_t *labels, struct vitro_error *err);
/* Refuses unless one lets every pod reach a listener with `labels`. */
int policies_check_listener(const json_t *policies, const json_t *labels, struct vitro_error *err);
