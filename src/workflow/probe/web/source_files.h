/* Reads an application's source out of the sandbox, without its dependencies and tests. */
#pragma once

#include "workflow/probe/session.h"
#include "workflow/probe/web/parse/source.h"

/* What it cannot read is recorded as unexplored. */
int source_files_read(struct probe_session *session, struct source *source,
		      struct vitro_error *err);
