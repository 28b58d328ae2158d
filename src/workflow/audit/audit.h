/*
 * An audit has three steps, and each knows only the one before:
 *
 *	scene    a sandbox with the target and the decoys in it      scene.c, decoys.c
 *	observe  facts, with no opinion on them                      run.c, and facts.h
 *	judge    findings and a verdict, from the facts alone        judge*.c, and rules.c
 */
#pragma once

#include "sandbox/spec/spec.h"
#include "workflow/audit/rules/rules.h"

struct acceptance {
	enum rule_id rule;
	char *glob;   /* NULL for all of the rule's findings */
	char *reason; /* may be NULL */
};

enum fail_on { FAIL_ON_FAIL, FAIL_ON_WARNING, FAIL_ON_NEVER };

struct vitro_audit {
	struct copy target; /* with no `from` if there is none */
	struct acceptance *acceptances;
	size_t acceptance_count;
	enum fail_on fail_on;
	bool keeps;
	char *image; /* to commit */
};

const char *fail_on_name(enum fail_on fail_on);
int audit_accept(struct vitro_audit *audit, const char *rule, const char *glob, const char *reason,
		 struct vitro_error *err);
/* Forgets the acceptances from the `first` on. */
void audit_retract(struct vitro_audit *audit, size_t first);
