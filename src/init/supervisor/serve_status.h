/* Collects the answers to `top` and `stats`. */
#pragma once

#include "proto/messages.h"

struct supervisor;

int status_list_processes(const struct supervisor *sup, struct process_table *table,
			  struct vitro_error *err);
/* Fills in everything but the count of OOM kills. */
void status_read_usage(const struct supervisor *sup, struct stats *stats);
int64_t status_oom_kills(const struct supervisor *sup);
