/* Secrets that are bound to hosts: the sandbox gets a placeholder, and never the value. */
#pragma once

#include "proto/secret_proxy.h"

/* Reads the values of stored secrets from the environment. Unless `are_needed`, they may be unset.
 */
int bound_secrets_restore(struct bound_secrets *secrets, bool are_needed, struct vitro_error *err);
/* Puts the placeholders in place of the values, wherever they occur in `list`. */
int bound_secrets_hide(const struct bound_secrets *secrets, struct strlist *list);
