/* Reading a vitro.audit/1 report. A member that is absent or of another type reads as empty. */
#pragma once

#include <stdint.h>

#include "workflow/audit/rules/rules.h"
#include "json/members.h"

/* From 0 to 2^53, so that sums cannot overflow. -1 if it is no number. */
int64_t amount_at(const json_t *object, const char *path);
/* The same, but 0 if it is no number. */
uint64_t count_at(const json_t *object, const char *path);
/* A word that this version does not know is incomplete, so that it never reads as a pass. */
enum severity severity_at(const json_t *object, const char *path);

enum severity gravest_verdict(const json_t *reports);
/* How many entries the report has left out of a list, and how many there were in all. */
uint64_t omitted_from(const json_t *report, const char *list);
uint64_t total_of(const json_t *report, const char *list);
/* The rule's entry in the report, or NULL. */
const json_t *rule_in(const json_t *report, const char *id);
/* Whether `item` of `findings` or `accepted` belongs to `rule`. */
bool is_of_rule(const json_t *item, const json_t *rule);
/* How many of the rule's findings the report does not list. */
uint64_t unlisted_findings(const json_t *report, const json_t *rule);
