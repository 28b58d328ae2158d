/* Parses the configuration files of npm and pip. Both fail only if memory runs out. */
#pragma once

#include <jansson.h>

/* Adds each key to the object `settings`. The values of KEY[] are joined with empty lines. */
int npmrc_parse(const char *text, json_t *settings);
/* Adds the keys of one section, in lower case and with hyphens. */
int pip_conf_parse(const char *text, const char *section, json_t *settings);
