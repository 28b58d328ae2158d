/* The audit's side of the files that net/watched_values.h describes. */
#pragma once

#include "workflow/audit/collect/audit_sandbox.h"
#include "workflow/audit/credentials/tokens.h"

/* Has the sandbox's proxy, if there is one, search requests for the values. */
int sent_values_watch(const struct audit_sandbox *sandbox, const struct tokens *tokens,
		      struct vitro_error *err);
/* Ends the search, and gives the values that were found, with a text for each host. */
int sent_values_take(const struct audit_sandbox *sandbox, json_t **by_host);
