/* The client side of struct tree_request. Nothing is masked. */
#pragma once

#include "base/error.h"
#include "proto/files.h"

struct tree_client {
	int control_fd;
	const char *top;
	uint32_t base_layer_count;
	struct fingerprint_key key;
	uint64_t timeout_ms;	       /* how long the supervisor may be silent */
	struct freeze_request *freeze; /* renewed while entries arrive */
};

/* `entry` is valid only during the call. Its index is in range, and its name is one component. */
typedef int tree_callback(void *context, const struct tree_entry *entry, struct vitro_error *err);

/* Calls `take` for each entry of the answer, in the order of `paths`. */
int tree_query(const struct tree_client *client, enum tree_query query, const struct strlist *paths,
	       tree_callback *take, void *context, struct vitro_error *err);
