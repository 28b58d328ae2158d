/* Collects what the rules find, and sets aside the findings that the user has accepted. */
#pragma once

#include "workflow/audit/observations.h"

#define MAX_FINDINGS_PER_RULE 50U

/* The strings may contain arbitrary bytes, including secrets. */
struct finding {
	enum rule_id rule;
	const char *subject;
	const char *evidence;	       /* NULL to use the subject */
	const struct seen_command *by; /* the command that did it, or NULL */
	const json_t *package; /* {manager, name, version}; NULL for the one that `by` belongs to */
	const char *advice;    /* NULL to use the rule's advice */
	const char *added_text; /* what it wrote to the file; may be NULL */
	const char *file;	/* of the target; may be NULL */
	json_int_t line;	/* 0 if there is none */
	bool *is_cited;		/* if not NULL, it is set when the report lists the finding */
};

struct finding_list {
	json_t *rows;
	size_t count; /* includes those that `rows` has no room for */
};

/* Must be zero-initialized, except for `audit` and `observed`. */
struct findings {
	const struct vitro_audit *audit;
	const struct audit_observations *observed;
	struct finding_list found[RULE_COUNT];
	struct finding_list accepted[RULE_COUNT];
};

#define AUTO_FINDINGS AUTO(findings_release)

void findings_release(struct findings *findings);

/* `format` gives the message. Like all rule evaluation, this fails only if memory runs out. */
PRINTF(3)
int findings_add(struct findings *findings, struct finding finding, const char *format, ...);
/* Adds the verdict, the findings, the rules and not_covered to `report`. */
int findings_report(const struct findings *findings, json_t *report);
