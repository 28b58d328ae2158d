#include <string.h>

#include "audit/judge.h"
#include "base/path.h"

static const char *const display_complaints[] = {
	"open display",	    "connect to display",  "no $DISPLAY",
	"missing X server", "connect to X server", "no DISPLAY environment variable",
};
static const char *const display_sockets[] = { "*/.X11-unix/X*", "*/wayland-[0-9]*" };

static int judge_package(struct findings *findings, const json_t *row)
{
	const char *manager = row_text(row, "manager");
	const char *change = row_text(row, "change");
	const char *name = row_text(row, "name");
	const bool is_removed = strcmp(change, "removed") == 0;
	const bool is_of_system = strcmp(manager, "dpkg") == 0 || strcmp(manager, "apk") == 0;
	AUTO_FREE char *evidence = format_text("%s %s %s, as recorded in %s", manager, name,
					       row_text(row, "version"), row_text(row, "path"));
	const struct finding finding = {
		.rule = is_of_system && !is_removed ? RULE_UNDECLARED_SYSTEM_PACKAGE
						    : RULE_UNDECLARED_PACKAGE,
		.subject = name,
		.evidence = evidence,
	};

	/* npm clears out of a project whatever package.json does not ask for. */
	if (json_is_true(json_object_get(row, "declared")) ||
	    (is_removed && !is_of_system &&
	     path_is_within(row_text(row, "path"), findings->facts->scene->workdir)))
		return 0;
	return findings_add(findings, finding, "%s the %s package %s %s, which it does not declare",
			    change, manager, name, row_text(row, "version"));
}

static struct finding in_file(enum rule_id rule, const json_t *row, const char *subject,
			      const char *evidence)
{
	return (struct finding){ .rule = rule,
				 .subject = row_text(row, subject),
				 .evidence = row_text(row, evidence),
				 .file = row_text(row, "file"),
				 .line = row_number(row, "line") };
}

static int judge_text(struct findings *findings)
{
	EACH_ROW (row, findings->facts, "hardcoded_paths") {
		struct finding finding = in_file(RULE_HARDCODED_PATH, row, "path", "path");

		if (*row_text(row, "suggestion"))
			finding.advice = row_text(row, "suggestion");
		TRY(findings_add(findings, finding, "%s hard-codes the path %s", finding.file,
				 finding.subject));
	}
	EACH_ROW (row, findings->facts, "syntax_errors")
		TRY(findings_add(findings, in_file(RULE_SCRIPT_SYNTAX, row, "file", "message"),
				 "%s does not parse: %s", row_text(row, "file"),
				 row_text(row, "message")));
	EACH_ROW (row, findings->facts, "display_signs")
		TRY(findings_add(findings, in_file(RULE_NEEDS_DISPLAY, row, "sign", "sign"),
				 "%s may need a display: %s", row_text(row, "file"),
				 row_text(row, "sign")));
	return 0;
}

static int judge_display_use(struct findings *findings)
{
	const char *tail = output_tail(findings->facts, VITRO_STDERR, 5);

	EACH_ROW (row, findings->facts, "connections") {
		const struct finding finding = { .rule = RULE_NEEDS_DISPLAY,
						 .subject = row_text(row, "address") };

		if (MATCHES_ANY(finding.subject, display_sockets))
			return findings_add(findings, finding, "tried to reach a display at %s",
					    finding.subject);
	}
	if (!MENTIONS_ANY(tail, display_complaints))
		return 0;
	return findings_add(findings,
			    (struct finding){ .rule = RULE_NEEDS_DISPLAY,
					      .subject = "output",
					      .evidence = tail },
			    "said that it found no display");
}

int judge_target(struct findings *findings)
{
	EACH_ROW (row, findings->facts, "packages")
		TRY(judge_package(findings, row));
	TRY(judge_text(findings));
	return judge_display_use(findings);
}
