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
	bool tells_model_of_bad_arguments; /* in the tool's result instead of as a protocol error */
	bool omits_unknown_id;		   /* where plain JSON-RPC has null */
};

/* Returns NULL if the revision is not supported. */
const struct revision *revision_find(const char *name);
/* Returns the requested revision if it has a handshake, and otherwise the latest one that does. */
const struct revision *revision_for_handshake(const char *name);
json_t *revision_names(void);
