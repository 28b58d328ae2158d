/* Writes the file that net/attempts.h describes. Many processes do so at once. */
#pragma once

#include <sys/types.h>

#include "net/attempts.h"
#include "net/endpoint.h"

/* Returns a refusal, with no address. */
struct attempt attempt_of(const char *protocol, const struct endpoint *target);

int attempt_log_create(void);
/* Returns the entry's offset. */
off_t attempt_log_add(const struct attempt *attempt);
int attempt_log_correct(off_t offset, const struct attempt *attempt);
