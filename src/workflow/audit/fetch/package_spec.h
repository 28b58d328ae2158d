/* Parses the text that names a package to audit, such as npm:left-pad@1.3.0. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#define MAX_PACKAGE_SPEC_LENGTH 4096U

struct ecosystem;

/* A zeroed one names nothing. */
struct package_spec {
	const struct ecosystem *ecosystem;
	char *text;
	char *name;    /* NULL for a file. It starts with a letter, a digit or an npm scope's @ */
	char *version; /* may be NULL */
	char *file;    /* a path on the host, or NULL */
};

#define AUTO_PACKAGE_SPEC AUTO(package_spec_release)

void package_spec_release(struct package_spec *spec);
/* Fills a zeroed `spec`, which must be released even after a failure. It opens no file. */
int package_spec_parse(const char *text, struct package_spec *spec, struct vitro_error *err);
