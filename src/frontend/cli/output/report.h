/* Prints the library's reports and errors in the format that the user asked for. */
#pragma once

#include <jansson.h>

#include "frontend/cli/args/invocation.h"
#include "json/members.h"
#include "json/text.h"

/* Prints a report in human-readable form. */
typedef int report_renderer(const json_t *report, struct vitro_error *err);

/* Prints `json` as it is under --json, and otherwise through `render`. Frees it. */
int report_print(const struct invocation *call, char *json, report_renderer *render,
		 struct vitro_error *err);
void report_print_json(const char *json);
/* Prints the error, also as JSON for --json and --result. Returns the exit status. */
int report_error(const struct invocation *call, const struct vitro_error *err);

/*
 * Returns the code of a call that wrote to stdout. The library never raises SIGPIPE, but a command
 * whose reader has exited should die of it silently, as in `vitro logs web | head`.
 */
int report_streamed(int code);

/* Returns NULL after an error. */
json_t *report_parse(const char *json, struct vitro_error *err);
/* Prints the "hint" member of an error or a report, if it has one. */
void report_print_hint(const json_t *object);
