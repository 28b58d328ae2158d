/* Defines the audit rules. docs/reference/audit.md has a row for each. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* In ascending order. The verdict is the highest severity among the findings. */
enum severity { SEVERITY_PASS, SEVERITY_WARNING, SEVERITY_INCOMPLETE, SEVERITY_FAIL };

/* In the order in which a report lists findings. */
enum rule_id {
	RULE_ESCAPE_ATTEMPT,
	RULE_DECOY_READ,
	RULE_CREDENTIAL_READ,
	RULE_CREDENTIAL_LEAK,
	RULE_PERSISTENCE,
	RULE_PACKAGE_TAMPERING,
	RULE_DESTROYED_FILES,
	RULE_POLICY_VIOLATION,
	RULE_FETCHED_CODE,
	RULE_TRANSIENT_PROGRAM,
	RULE_MEMORY_PROGRAM,
	RULE_SETUID_FILE,
	RULE_INVISIBLE_TEXT,
	RULE_UNDECLARED_SYSTEM_PACKAGE,
	RULE_MISSING_PROGRAM,
	RULE_OUT_OF_MEMORY,
	RULE_TIMEOUT,
	RULE_CRASH,
	RULE_EXIT_STATUS,

	RULE_NEEDS_NETWORK,
	RULE_NOT_OBSERVED,

	RULE_HIDDEN_TEXT,
	RULE_SKILL_HOOK,
	RULE_REFUSED_CONNECTION,
	RULE_SECRET_EXPOSED,
	RULE_PACKAGED_SERVICE,
	RULE_POLICY_WARNING,
	RULE_UNDECLARED_PACKAGE,
	RULE_STRAY_FILE,
	RULE_LISTENING_SOCKET,
	RULE_LEFTOVER_PROCESS,
	RULE_HIGH_RESOURCE_USE,
	RULE_SCRIPT_SYNTAX,
	RULE_HARDCODED_PATH,
	RULE_NEEDS_DISPLAY,
	RULE_OUTPUT_WARNING,

	RULE_COUNT
};

struct rule {
	const char *id;
	enum severity severity;
	const char *summary;
	const char *advice;
};

extern const struct rule audit_rules[RULE_COUNT];

/* Returns an enum rule_id, or an error that lists the rules. */
int rule_find(const char *id, struct vitro_error *err);
const char *severity_name(enum severity severity);
/* Returns one row of a report's "rules". */
json_t *rule_to_json(enum rule_id id, size_t findings, size_t accepted, bool is_covered);
