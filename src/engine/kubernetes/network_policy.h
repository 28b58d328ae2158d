/* Creates vitro's NetworkPolicies, and checks that no other policy weakens them. */
#pragma once

#include "engine/kubernetes/kubectl.h"

/* vitro's policies select pods by this label, which has one of the three values below. */
#define NETWORK_LABEL "vitro.network"
#define NETWORK_LABEL_NONE "none"
#define NETWORK_LABEL_OUTBOUND "outbound"
#define NETWORK_LABEL_LISTENER "listener"

/* Creates vitro's policies if they are missing, and returns all policies in the namespace. */
int network_policies_ensure(const struct kubectl *kubectl, json_t **policies,
			    struct vitro_error *err);
/* Fails unless the policies deny egress from a pod with `labels`, and none of them allows any. */
int network_policies_check(const json_t *policies, const json_t *labels, struct vitro_error *err);
/* Fails unless a policy lets every pod reach a listener with `labels`. */
int network_policies_check_listener(const json_t *policies, const json_t *labels,
				    struct vitro_error *err);
