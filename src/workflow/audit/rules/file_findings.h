/* What the rules about changed files share. */
#pragma once

#include "workflow/audit/collect/locations.h"
#include "workflow/audit/rules/evaluate.h"

/* Returns "added", "modified" or "deleted". */
const char *change_verb(const struct file_change *change);
/*
 * Like findings_add(), and fills in the subject, the evidence, the added text and the culprit from
 * the change.
 */
PRINTF(4)
int add_file_finding(struct findings *findings, enum rule_id rule, struct file_change *change,
		     const char *format, ...);

/*
 * Each applies its rules to one change. It returns 1 if that has settled the change, which is then
 * no stray file, or else 0 or -1.
 */
int check_persistence(struct findings *findings, struct file_change *change);
int check_tampering(struct findings *findings, struct file_change *change);
/* This one is for files that are in no change. */
int check_deletions_in_packages(struct findings *findings);
/* This one needs all the changes at once. It sets `is_reported` for each that has a finding. */
int check_destruction(struct findings *findings, bool *is_reported);
