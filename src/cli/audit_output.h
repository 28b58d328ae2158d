/* An audit's reports, for people and in files. `reports` is an array with one for each image. */
#pragma once

#include <jansson.h>
#include <vitro.h>

/* Fails, before the run, for a --report whose extension names no format. */
int audit_check_format(const char *path, struct vitro_error *err);
/* The text of the file `path`, without its last newline. The caller frees it. */
int audit_render(const json_t *reports, const char *path, char **text, struct vitro_error *err);
/* On stdout. */
void audit_summarise(const json_t *reports);
