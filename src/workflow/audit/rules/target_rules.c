/* Evaluates the rules about the target's source text, its packages and its need for a display. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text/glob.h"
#include "base/text/search.h"
#include "data/audit/display_errors.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/evaluate.h"

static const char *const display_errors[] = { DATA_DISPLAY_ERRORS, NULL };
static const char *const display_sockets[] = { "*/.X11-unix/X*", "*/wayland-[0-9]*" };

/* A system's packages share one record, so its last writer may have installed another. */
static const struct seen_command *find_installer(const struct audit_observations *observed,
						 const json_t *row, bool is_of_system)
{
	const char *record = text_at(row, "path");
	const struct write_log writes =
		write_log_find(&observed->attribution.writes, record, strlen(record));
	char list[PATH_MAX];

	for (size_t i = 1; is_of_system && i < writes.count; i++) {
		if (writes.entries[i].write->by.command != writes.entries[0].write->by.command) {
			snprintf(list, sizeof(list), "/var/lib/dpkg/info/%s.list",
				 text_at(row, "name"));
			return path_changed_by(observed, list);
		}
	}
	return path_changed_by(observed, record);
}

static int check_package(struct findings *findings, const json_t *row)
{
	const char *manager = text_at(row, "manager");
	const char *change = text_at(row, "change");
	const char *name = text_at(row, "name");
	const bool is_removed = strcmp(change, "removed") == 0;
	const bool is_of_system = is_system_family(manager);
	AUTO_FREE char *evidence = format_text("%s %s %s, as recorded in %s", manager, name,
					       text_at(row, "version"), text_at(row, "path"));
	const struct finding finding = {
		.rule = is_of_system && !is_removed ? RULE_UNDECLARED_SYSTEM_PACKAGE
						    : RULE_UNDECLARED_PACKAGE,
		.subject = name,
		.evidence = evidence,
		.by = find_installer(findings->observed, row, is_of_system),
	};

	if (!evidence)
		return -1;
	/* npm removes from a project whatever package.json does not list. */
	if (is_true_at(row, "declared") ||
	    (is_removed && !is_of_system &&
	     path_is_within(text_at(row, "path"), findings->observed->sandbox->workdir)))
		return 0;
	return findings_add(findings, finding, "%s the %s package %s %s, which it does not declare",
			    change, manager, name, text_at(row, "version"));
}

static struct finding finding_in_file(enum rule_id rule, const json_t *row, const char *subject,
				      const char *evidence)
{
	return (struct finding){ .rule = rule,
				 .subject = text_at(row, subject),
				 .evidence = text_at(row, evidence),
				 .file = text_at(row, "file"),
				 .line = integer_at(row, "line") };
}

static int check_source_text(struct findings *findings)
{
	FOR_EACH (row, member(findings->observed->lists, "hardcoded_paths")) {
		struct finding finding = finding_in_file(RULE_HARDCODED_PATH, row, "path", "path");

		if (*text_at(row, "suggestion"))
			finding.advice = text_at(row, "suggestion");
		TRY(findings_add(findings, finding, "%s hard-codes the path %s", finding.file,
				 finding.subject));
	}
	FOR_EACH (row, member(findings->observed->lists, "syntax_errors"))
		TRY(findings_add(
			findings, finding_in_file(RULE_SCRIPT_SYNTAX, row, "file", "message"),
			"%s does not parse: %s", text_at(row, "file"), text_at(row, "message")));
	FOR_EACH (row, member(findings->observed->lists, "display_signs"))
		TRY(findings_add(findings, finding_in_file(RULE_NEEDS_DISPLAY, row, "sign", "sign"),
				 "%s may need a display: %s", text_at(row, "file"),
				 text_at(row, "sign")));
	return 0;
}

static int check_display_use(struct findings *findings)
{
	const char *tail = output_tail(main_phase(findings->observed)->result, VITRO_STDERR, 5);

	FOR_EACH (row, member(findings->observed->lists, "connections")) {
		const struct finding finding = { .rule = RULE_NEEDS_DISPLAY,
						 .subject = text_at(row, "address"),
						 .by = command_at(findings->observed,
								  amount_at(row, "command")) };

		if (MATCHES_ANY(finding.subject, display_sockets))
			return findings_add(findings, finding, "tried to reach a display at %s",
					    finding.subject);
	}
	if (!contains_any_nocase(tail, display_errors))
		return 0;
	return findings_add(findings,
			    (struct finding){ .rule = RULE_NEEDS_DISPLAY,
					      .subject = "output",
					      .evidence = tail },
			    "said that it found no display");
}

int evaluate_target_rules(struct findings *findings)
{
	FOR_EACH (row, member(findings->observed->lists, "packages"))
		TRY(check_package(findings, row));
	TRY(check_source_text(findings));
	return check_display_use(findings);
}
