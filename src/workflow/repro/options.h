/* The definition of struct vitro_repro. */
#pragma once

#include "workflow/repro/expect.h"
#include "workflow/repro/parse/report.h"

#define DEFAULT_POC_PATH "/poc"
#define DEFAULT_LINGER_MS 2000
#define POC_TOKEN "{poc}"

struct vitro_repro {
	enum vitro_delivery delivery;
	char *poc_path;	     /* NULL for the default */
	uint16_t port;	     /* of a service, or 0 */
	enum tool sanitizer; /* TOOL_NONE for all; the number is stored in digests */
	bool detects_leaks;
	bool trusts_stderr;
	uint64_t runs;
	struct expectation *expectations;
	size_t expectation_count;
	char *fixed_image;
	char *fixed_program;
	uint64_t linger_ms;
	char *minimize_directory; /* NULL unless crashes are to be minimized */
	uint64_t minimize_ms;	  /* 0 for no limit */
};

/* Fails if the options conflict. */
int repro_check(const struct vitro_repro *repro, struct vitro_error *err);

static inline bool repro_has_fix(const struct vitro_repro *repro)
{
	return repro->fixed_image || repro->fixed_program;
}
