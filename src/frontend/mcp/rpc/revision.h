/* The revisions of the protocol, and how they differ for a server that has only tools. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct revision {
	const char *name;
	bool is_stateless;
	bool has_batches;
	bool has_annotations;
	bool has_structured_content;
	bool tells_model_of_bad_arguments; /* in a tool's result, and not as a protocol error */
	bool omits_unknown_id;		   /* where plain JSON-RPC has null */
};

/* NULL if it is not served. */
const struct revision *revision_find(const char *name);
/* The one that was asked for if it has a handshake, and otherwise the latest that has. */
const struct revision *revision_for_handshake(const char *name);
json_t *revision_names(void);
