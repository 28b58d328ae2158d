/* Collects the answers to `top` and `stats`. */
#pragma once

#include "proto/messages.h"

struct supervisor;

int survey_processes(const struct supervisor *sup, struct process_table *table,
		     struct vitro_error *err);
/* Fills in everything but the count of OOM kills. */
void survey_usage(const struct supervisor *sup, struct stats *stats);
int64_t survey_oom_kills(const struct supervisor *sup);
