/* Parses and checks expectations, such as "class:double-free". */
#pragma once

#include <regex.h>

#include "workflow/repro/verdict.h"

enum expected {
	EXPECT_CRASH,
	EXPECT_CLEAN,
	EXPECT_TIMEOUT,
	EXPECT_OOM,
	EXPECT_SIGNAL,
	EXPECT_EXIT,
	EXPECT_CLASS,
	EXPECT_SITE,
	EXPECT_OUTPUT,
};

struct expectation {
	char *text; /* as it was written */
	enum expected kind;
	const char *value; /* in `text`, after the colon */
	int number;
	regex_t *pattern;
};

/* `expectation` must be zeroed, and must be released even after a failure. */
int expectation_parse(struct expectation *expectation, const char *text, struct vitro_error *err);
void expectation_release(struct expectation *expectation);
bool expectation_is_met(const struct expectation *expectation, const struct trial *trial,
			const struct verdict *verdict);
