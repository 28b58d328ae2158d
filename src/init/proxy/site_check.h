/*
 * Checks which site a workload asks for on a connection, since one server may host many. It reads
 * the name in a TLS hello, and the host of each plain HTTP/1 request.
 */
#pragma once

#include "base/buffer.h"
#include "net/allow_list.h"

struct site_check {
	const struct allow_list *allowed;
	struct endpoint target; /* what the connection was allowed for */
	struct buffer *bytes;	/* read from the workload, and not yet passed on */
	int from;
	int to;

	/* Set by a refusal. */
	const char *protocol;
	struct endpoint site;
	bool is_invalid; /* it cannot be told which site was meant */
};

/*
 * Passes on what the workload sends, for as long as that can name a site. Returns 0 once `bytes`
 * and all that follows need no check. Fails at a refusal, or if the stream ends first.
 */
int site_check_run(struct site_check *check);
