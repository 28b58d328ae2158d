/* Renders audit reports for the terminal and for files. `texts` has the JSON of each image's. */
#pragma once

#include <vitro.h>

#include "base/strlist.h"

/* Fails if the extension of a --report path names no format. Called before the audit runs. */
int audit_check_format(const char *path, struct vitro_error *err);
/* Renders the contents for the file `path`, without the last newline. The caller frees `*text`. */
int audit_render(const struct strlist *texts, const char *path, char **text,
		 struct vitro_error *err);
/* Prints the summary on stdout. On failure, prints the error and returns false. */
bool audit_summarise(const struct strlist *texts, struct vitro_error *err);
