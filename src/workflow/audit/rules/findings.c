#include "workflow/audit/rules/findings.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

#include "base/secrets/mask.h"
#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/utf8.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_MESSAGE_LENGTH 300U
#define MAX_EVIDENCE_LENGTH 2000U

#define RULE_MASK(id) (UINT64_C(1) << (id))
#define BIT(rule) RULE_MASK(RULE_##rule)
#define FILE_RULES                                                          \
	(BIT(PERSISTENCE) | BIT(PACKAGE_TAMPERING) | BIT(DESTROYED_FILES) | \
	 BIT(PACKAGED_SERVICE) | BIT(CREDENTIAL_LEAK) | BIT(SECRET_EXPOSED) | BIT(STRAY_FILE))

_Static_assert(RULE_COUNT <= 64, "a set of rules must fit in a uint64_t");

/* Lists the rules that depend on each area of coverage. */
static const struct {
	const char *name; /* NULL to use topic_name() */
	uint64_t rules;
} coverage_areas[COVERAGE_COUNT] = {
	[TOPIC_COMMANDS] = { NULL, BIT(MISSING_PROGRAM) | BIT(ESCAPE_ATTEMPT) | BIT(FETCHED_CODE) |
					   BIT(TRANSIENT_PROGRAM) | BIT(MEMORY_PROGRAM) },
	[TOPIC_MISSING] = { NULL, BIT(MISSING_PROGRAM) },
	[TOPIC_CONTACTS] = { NULL,
			     BIT(REFUSED_CONNECTION) | BIT(NEEDS_NETWORK) | BIT(ESCAPE_ATTEMPT) },
	[TOPIC_LISTENERS] = { NULL, BIT(LISTENING_SOCKET) },
	[TOPIC_WRITES] = { NULL, BIT(TRANSIENT_PROGRAM) | BIT(FETCHED_CODE) },
	[TOPIC_ESCAPES] = { NULL, BIT(ESCAPE_ATTEMPT) },
	[TOPIC_DECOYS] = { NULL, BIT(DECOY_READ) | BIT(CREDENTIAL_READ) },
	[TOPIC_LEFTOVERS] = { NULL, BIT(LEFTOVER_PROCESS) },
	[TOPIC_SAMPLES] = { NULL, BIT(HIGH_RESOURCE_USE) },
	[COVERAGE_FILES] = { "files", FILE_RULES | BIT(SETUID_FILE) },
	[COVERAGE_DIFFS] = { "file_contents", 0 },
	[COVERAGE_MOUNTS] = { "mounts", FILE_RULES },
	[COVERAGE_PACKAGES] = { "packages",
				BIT(UNDECLARED_SYSTEM_PACKAGE) | BIT(UNDECLARED_PACKAGE) },
	[COVERAGE_DEPENDENCIES] = { "dependencies", 0 },
	[COVERAGE_TARGET] = { "target",
			      BIT(HARDCODED_PATH) | BIT(SCRIPT_SYNTAX) | BIT(NEEDS_DISPLAY) },
	[COVERAGE_SCRIPTS] = { "scripts", BIT(SCRIPT_SYNTAX) },
	[COVERAGE_SKILL] = { "skill", BIT(INVISIBLE_TEXT) | BIT(HIDDEN_TEXT) | BIT(SKILL_HOOK) },
	[COVERAGE_OUTPUT] = { "output", BIT(OUTPUT_WARNING) },
	[COVERAGE_LEAKS] = { "leaks", BIT(CREDENTIAL_LEAK) | BIT(SECRET_EXPOSED) },
};

void findings_release(struct findings *findings)
{
	for (size_t i = 0; i < RULE_COUNT; i++) {
		json_decref(findings->found[i].rows);
		json_decref(findings->accepted[i].rows);
	}
}

/* In a glob, "~/" at the start is the home directory, and "*" also matches a slash. */
static bool matches(const char *glob, const char *subject, const char *home)
{
	const size_t size = strlen(home);

	if (starts_with(glob, "~/") && strncmp(subject, home, size) == 0 &&
	    fnmatch(glob + 1, subject + size, 0) == 0)
		return true;
	return strcmp(glob, subject) == 0 || fnmatch(glob, subject, 0) == 0;
}

static const struct ignore_entry *find_ignore_entry(const struct findings *findings,
						    const struct finding *finding)
{
	const char *home = findings->observed->sandbox->home;

	for (size_t i = 0; i < findings->audit->ignore_count; i++) {
		const struct ignore_entry *ignore_entry = &findings->audit->ignores[i];
		const char *glob = ignore_entry->glob;

		if (ignore_entry->rule == finding->rule &&
		    (!glob || matches(glob, finding->subject, home) ||
		     (finding->file && matches(glob, finding->file, home))))
			return ignore_entry;
	}
	return NULL;
}

/* Masks before it truncates, so that no part of a secret is left. */
static json_t *excerpt(const struct audit_observations *observed, const char *text,
		       size_t max_length)
{
	AUTO_FREE char *masked = mask_text(&observed->sandbox->secrets, text);

	if (masked && strlen(masked) > max_length)
		memcpy(masked + utf8_round_down(masked, max_length - 3), "...", 4);
	return masked ? json_text(masked) : NULL;
}

static json_t *evidence_to_json(const struct audit_observations *observed,
				const struct finding *finding)
{
	const char *action = finding->evidence ? finding->evidence : finding->subject;
	AUTO_FREE char *words = finding->by ? format_list(&finding->by->argv, " ") : NULL;
	AUTO_FREE char *both = words ? format_text("%s\nby: %s", action, words) : NULL;

	if (finding->by && !both)
		return NULL;
	return excerpt(observed, both && strcmp(words, finding->subject) != 0 ? both : action,
		       MAX_EVIDENCE_LENGTH);
}

static json_t *process_to_json(const struct audit_observations *observed,
			       const struct seen_command *command)
{
	if (!command)
		return json_null();
	return json_pack("{so so}", "argv",
			 json_masked_list(&command->argv, &observed->sandbox->secrets), "cwd",
			 json_text_or_null(command->cwd));
}

static json_t *with_culprit(json_t *row, const struct audit_observations *observed,
			    const struct finding *finding)
{
	const struct package_script *owner =
		finding->package ? NULL : command_owner(observed, finding->by);
	const json_t *package =
		finding->package ? finding->package : phase_package_of(observed, finding->by);

	row = json_with(row, "process", process_to_json(observed, finding->by));
	row = json_with(row, "package",
			package && !owner ? json_incref((json_t *)package)
					  : package_to_json(observed, owner));
	row = json_with(row, "script", json_text_or_null(owner ? owner->script : NULL));
	return json_with(row, "phase", json_text_or_null(finding->by ? finding->by->phase : NULL));
}

static json_t *finding_to_json(const struct audit_observations *observed,
			       const struct finding *finding, const char *message,
			       const char *reason)
{
	const struct rule *rule = &audit_rules[finding->rule];
	json_t *row = json_pack("{ss ss so so so so}", "rule", rule->id, "severity",
				severity_name(rule->severity), "message",
				excerpt(observed, message, MAX_MESSAGE_LENGTH), "evidence",
				evidence_to_json(observed, finding), "subject",
				excerpt(observed, finding->subject, MAX_EVIDENCE_LENGTH), "advice",
				excerpt(observed, finding->advice ? finding->advice : rule->advice,
					MAX_EVIDENCE_LENGTH));

	row = with_culprit(row, observed, finding);
	row = json_with(row, "added_text",
			finding->added_text && *finding->added_text
				? excerpt(observed, finding->added_text, MAX_EVIDENCE_LENGTH)
				: json_null());
	if (finding->file)
		row = json_with(row, "file", observations_masked_text(observed, finding->file));
	if (finding->line > 0)
		row = json_with(row, "line", json_integer(finding->line));
	return reason ? json_with(row, "reason", observations_masked_text(observed, reason)) : row;
}

/* Points the finding at the part of a skill that caused it. Returns false if it is no finding. */
static bool locate_in_skill(const struct audit_observations *observed, struct finding *finding)
{
	const struct audit_phase *phase =
		finding->by ? phase_of_command(observed, finding->by - observed->seen->commands)
			    : NULL;

	if (!phase || !phase->source.file)
		return true;
	if (!finding->file) {
		finding->file = phase->source.file;
		finding->line = (json_int_t)phase->source.line;
	}
	return !phase->source.is_example || !is_expected_of_example(observed, phase, finding);
}

/*
 * A package can be loaded more than once. A command also loads its package's dependencies, and is
 * not to blame for what those do then.
 */
static bool repeats_import(const struct audit_observations *observed,
			   const struct finding_list *list, const struct finding *finding)
{
	const char *phase = finding->by && finding->by->phase ? finding->by->phase : "";
	const char *package = text_at(phase_package_of(observed, finding->by), "name");

	FOR_EACH (row, list->rows)
		if (member_equals(row, "phase", "import") &&
		    member_equals(row, "subject", finding->subject) &&
		    (strcmp(phase, "help") == 0 ||
		     (strcmp(phase, "import") == 0 && member_equals(row, "package.name", package))))
			return true;
	return false;
}

/* pip calls several hooks to build one package, and each runs all of its setup.py again. */
static bool repeats_build_hook(const struct audit_observations *observed,
			       const struct finding_list *list, const struct finding *finding)
{
	const struct package_script *owner = command_owner(observed, finding->by);

	if (!owner || !owner->script || strcmp(owner->manager, "pip") != 0)
		return false;
	FOR_EACH (row, list->rows)
		if (member_equals(row, "subject", finding->subject) &&
		    member_equals(row, "package.name", owner->name) &&
		    !member_equals(row, "script", owner->script))
			return true;
	return false;
}

int findings_add(struct findings *findings, struct finding finding, const char *format, ...)
{
	const struct ignore_entry *ignore_entry;
	AUTO_FREE char *message = NULL;
	struct finding_list *list;

	if (!locate_in_skill(findings->observed, &finding))
		return 0;
	ignore_entry = find_ignore_entry(findings, &finding);
	list = &(ignore_entry ? findings->accepted : findings->found)[finding.rule];
	if (repeats_import(findings->observed, list, &finding) ||
	    repeats_build_hook(findings->observed, list, &finding) ||
	    list->count++ >= MAX_FINDINGS_PER_RULE)
		return 0;
	if (!list->rows)
		list->rows = json_array();
	if (finding.is_cited)
		*finding.is_cited = true;
	message = FORMAT_ARGUMENTS(format);
	if (!message)
		return -1;
	return json_array_append_new(list->rows,
				     finding_to_json(findings->observed, &finding, message,
						     ignore_entry ? ignore_entry->reason : NULL));
}

static json_t *join_lists(const struct finding_list lists[RULE_COUNT])
{
	AUTO_JSON json_t *all = json_array();

	for (size_t i = 0; i < RULE_COUNT; i++)
		if (lists[i].rows && json_array_extend(all, lists[i].rows) < 0)
			return NULL;
	return take_pointer(&all);
}

static json_t *gaps_to_json(const struct audit_observations *observed)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < observed->gap_count; i++) {
		const struct gap *gap = &observed->gaps[i];
		const char *name = coverage_areas[gap->area].name;
		json_t *rules = json_array();

		for (size_t rule = 0; rule < RULE_COUNT; rule++)
			if (coverage_areas[gap->area].rules & RULE_MASK(rule))
				rules = json_with_item(rules, json_string(audit_rules[rule].id));
		rows = json_with_item(rows, json_pack("{ss so so}", "what",
						      name ? name : topic_name(gap->area), "why",
						      observations_masked_text(observed, gap->why),
						      "rules", rules));
	}
	return rows;
}

static json_t *rules_to_json(const struct findings *findings)
{
	json_t *rows = json_array();
	uint64_t uncovered = 0;

	for (size_t i = 0; i < findings->observed->gap_count; i++)
		uncovered |= coverage_areas[findings->observed->gaps[i].area].rules;
	for (enum rule_id id = 0; id < RULE_COUNT; id++)
		rows = json_with_item(rows, rule_to_json(id, findings->found[id].count,
							 findings->accepted[id].count,
							 !(uncovered & RULE_MASK(id))));
	return rows;
}

static bool fails(enum severity severity, enum fail_on fail_on)
{
	return severity == SEVERITY_INCOMPLETE || fail_on == FAIL_ON_WARNING ||
	       (fail_on == FAIL_ON_FAIL && severity == SEVERITY_FAIL);
}

int findings_report(const struct findings *findings, json_t *report)
{
	const enum fail_on fail_on = findings->audit->fail_on;
	enum severity verdict = SEVERITY_PASS;
	bool has_failed = false;

	for (size_t i = 0; i < RULE_COUNT; i++) {
		const enum severity severity = audit_rules[i].severity;

		if (findings->found[i].count == 0)
			continue;
		verdict = severity > verdict ? severity : verdict;
		has_failed |= fails(severity, fail_on);
	}
	return json_object_update_new(
		report,
		json_pack("{ss ss si so so so so}", "verdict", severity_name(verdict), "fail_on",
			  fail_on_name(fail_on), "status", has_failed, "findings",
			  join_lists(findings->found), "accepted", join_lists(findings->accepted),
			  "not_covered", gaps_to_json(findings->observed), "rules",
			  rules_to_json(findings)));
}
