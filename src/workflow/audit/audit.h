/*
 * An audit has four steps, and each depends only on the one before:
 *
 *	fetch     download a package, if the audit starts from its name   fetch/
 *	set up    start a sandbox with the target and the decoys in it    collect/audit_sandbox.c
 *	observe   record what happened, without assessing it              run.c, observations.h
 *	evaluate  derive findings and a verdict from the observations     rules/
 */
#pragma once

#include "sandbox/accessors/spec.h"
#include "workflow/audit/fetch/package_spec.h"
#include "workflow/audit/rules/rules.h"

struct ignore_entry {
	enum rule_id rule;
	char *glob;   /* NULL matches all of the rule's findings */
	char *reason; /* may be NULL */
};

enum policy_subject { POLICY_PATH, POLICY_COMMAND, POLICY_HOST, POLICY_SUBJECT_COUNT };

/* One of the user's own rules. */
struct policy_rule {
	enum policy_subject subject;
	char *glob;
	char *reason; /* may be NULL */
	bool is_warning;
};

enum fail_on { FAIL_ON_FAIL, FAIL_ON_WARNING, FAIL_ON_NEVER };

struct vitro_audit {
	struct copy target; /* `from` is NULL if there is no target */
	struct package_spec package;
	struct package_spec compared; /* the version that `package` is compared with */
	struct strlist fetch_hosts;
	bool is_confined;
	struct ignore_entry *ignores;
	size_t ignore_count;
	struct policy_rule *policy_rules;
	size_t policy_rule_count;
	enum fail_on fail_on;
	bool keep_sandbox;
	char *image; /* the name to commit the sandbox as, or NULL */
};

const char *fail_on_name(enum fail_on fail_on);
int audit_add_ignore(struct vitro_audit *audit, const char *rule, const char *glob,
		     const char *reason, struct vitro_error *err);
/* Both remove the entries from index `first` on. */
void audit_truncate_ignores(struct vitro_audit *audit, size_t first);
void audit_truncate_policy_rules(struct vitro_audit *audit, size_t first);
