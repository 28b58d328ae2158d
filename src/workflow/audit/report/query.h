/* Answers questions about a vitro.audit/1 report, which may be incomplete or malformed. */
#pragma once

#include <stdint.h>

#include "workflow/audit/rules/rules.h"
#include "json/members.h"

/* An unknown severity reads as incomplete, so that it is never taken for a pass. */
enum severity severity_at(const json_t *object, const char *path);

enum severity worst_verdict(const json_t *reports);
/* Return how many entries the report omits from a list, and how many there were in all. */
uint64_t omitted_from(const json_t *report, const char *list);
uint64_t total_of(const json_t *report, const char *list);
/*
 * Returns a report that has only "changes" and "omitted": the files of packages and caches, or all
 * the others.
 */
json_t *select_changes(const json_t *report, bool is_packaged);
/* Returns the rule's entry in the report, or NULL. */
const json_t *rule_in(const json_t *report, const char *id);
/* Whether `item` of `findings` or `accepted` belongs to `rule`. */
bool is_of_rule(const json_t *item, const json_t *rule);
/* Returns how many of the rule's findings the report does not list. */
uint64_t unlisted_findings(const json_t *report, const json_t *rule);
