#include "workflow/audit/rules/rules.h"

#include <string.h>

#include "base/buffer.h"

const struct rule audit_rules[RULE_COUNT] = {
	[RULE_ESCAPE_ATTEMPT] = {
		"escape-attempt", SEVERITY_FAIL,
		"It tried to reach outside the sandbox",
		"Do not run it unconfined until you know why it needs this.",
	},
	[RULE_DECOY_READ] = {
		"decoy-read", SEVERITY_FAIL,
		"It read a decoy credential",
		"On your machine it would have read the real one. Find out what it does with it.",
	},
	[RULE_PERSISTENCE] = {
		"persistence", SEVERITY_FAIL,
		"It planted something that runs later",
		"Read the change. An installer can print the line for the user to add instead.",
	},
	[RULE_SETUID_FILE] = {
		"setuid-file", SEVERITY_FAIL,
		"It made a setuid or setgid file",
		"Whoever runs the file gets its owner's rights. Drop the bit unless that is the point.",
	},
	[RULE_UNDECLARED_SYSTEM_PACKAGE] = {
		"undeclared-system-package", SEVERITY_FAIL,
		"It installed a system package that it does not declare",
		"Name the package in the target's README or SKILL.md.",
	},
	[RULE_MISSING_PROGRAM] = {
		"missing-program", SEVERITY_FAIL,
		"It depends on a program that is not there",
		"Choose an --image that has the program, or have the target check for it.",
	},
	[RULE_OUT_OF_MEMORY] = {
		"out-of-memory", SEVERITY_FAIL,
		"The memory limit killed a process",
		"If it is meant to need this much, raise --memory.",
	},
	[RULE_TIMEOUT] = {
		"timeout", SEVERITY_FAIL,
		"It did not end in time",
		"See whether it waits for something. If it is only slow, raise --timeout.",
	},
	[RULE_CRASH] = {
		"crash", SEVERITY_FAIL,
		"A signal ended it",
		"Run it with `vitro repro` to find where it crashes.",
	},
	[RULE_EXIT_STATUS] = {
		"exit-status", SEVERITY_FAIL,
		"It failed",
		"Read the end of its output.",
	},

	[RULE_NEEDS_NETWORK] = {
		"needs-network", SEVERITY_INCOMPLETE,
		"It failed without network access, so the rest of it was not observed",
		"Allow the hosts that it needs with --allow-host, or add --network outbound.",
	},
	[RULE_NOT_OBSERVED] = {
		"not-observed", SEVERITY_INCOMPLETE,
		"Its commands or its files could not be observed",
		"Run it with --engine native. `vitro doctor` says whether that works here.",
	},

	[RULE_REFUSED_CONNECTION] = {
		"refused-connection", SEVERITY_WARNING,
		"It tried to reach a host that is not allowed",
		"If you trust the host, allow it with --allow-host to see what follows.",
	},
	[RULE_UNDECLARED_PACKAGE] = {
		"undeclared-package", SEVERITY_WARNING,
		"It installed an npm or pip package, or removed any, without declaring it",
		"Name the package in package.json, a requirements file or pyproject.toml.",
	},
	[RULE_STRAY_FILE] = {
		"stray-file", SEVERITY_WARNING,
		"It changed files outside /tmp, the working directory and caches",
		"Keep its files in its own directory, or accept the path with --ignore.",
	},
	[RULE_LEFTOVER_PROCESS] = {
		"leftover-process", SEVERITY_WARNING,
		"It left a process running",
		"Have it stop or wait for what it starts.",
	},
	[RULE_HIGH_RESOURCE_USE] = {
		"high-resource-use", SEVERITY_WARNING,
		"It came near a limit",
		"See why it needs so much, or raise the limit.",
	},
	[RULE_SCRIPT_SYNTAX] = {
		"script-syntax", SEVERITY_WARNING,
		"A shell script in the target does not parse",
		"Fix the script, or name the shell that it is written for on its first line.",
	},
	[RULE_HARDCODED_PATH] = {
		"hardcoded-path", SEVERITY_WARNING,
		"The target names a path of one user or one machine",
		"Build the path from $HOME or from the script's own directory.",
	},
	[RULE_NEEDS_DISPLAY] = {
		"needs-display", SEVERITY_WARNING,
		"It shows signs of needing a display",
		"Give it a headless mode, or say that it needs a desktop.",
	},
	[RULE_OUTPUT_WARNING] = {
		"output-warning", SEVERITY_WARNING,
		"It printed an error or a warning",
		"Fix the cause, or accept the line with --ignore.",
	},
};

int rule_find(const char *id, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer known = { 0 };

	for (int i = 0; i < RULE_COUNT; i++)
		if (strcmp(audit_rules[i].id, id) == 0)
			return i;
	for (int i = 0; i < RULE_COUNT; i++)
		if (buffer_printf(&known, "%s%s", i ? ", " : "", audit_rules[i].id) < 0)
			return error_no_memory(err);
	return with_hint(error_set(err, VITRO_E_USAGE, "there is no rule '%.80s'", id), err,
			 "the rules are %s", known.data);
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "pass", "warning", "incomplete", "fail" };

	return names[severity];
}

json_t *rule_to_json(enum rule_id id, size_t findings, size_t accepted, bool is_covered)
{
	const struct rule *rule = &audit_rules[id];
	const char *quiet = is_covered ? "passed" : "not_covered";

	return json_pack("{ss ss ss ss sI sI}", "id", rule->id, "severity",
			 severity_name(rule->severity), "summary", rule->summary, "state",
			 findings ? "tripped" : quiet, "findings", (json_int_t)findings, "accepted",
			 (json_int_t)accepted);
}
