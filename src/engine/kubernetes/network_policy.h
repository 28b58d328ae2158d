/* Creates vitro's NetworkPolicies, and checks that no other policy weakens them. */
#pragma once

#include "engine/kubernetes/kubectl.h"

/* vitro's policies select pods by this label, which has one of the three values below. */
#define NETWORK_LABEL "vitro.network"
#define FENCED "none"
#define UNFENCED "outbound"
#define LISTENING "listener"

/* Creates vitro's policies if they are missing, and returns all policies in the namespace. */
int policies_provide(const struct kubectl *kubectl, json_t **policies, struct vitro_error *err);
/* Fails unless the policies deny egress from a pod with `labels`, and none of them allows any. */
int policies_check(const json_t *policies, const json_t *labels, struct vitro_error *err);
/* Fails unless a policy lets every pod reach a listener with `labels`. */
int policies_check_listener(const json_t *policies, const json_t *labels, struct vitro_error *err);
