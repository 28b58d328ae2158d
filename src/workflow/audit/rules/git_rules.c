/* Evaluates the persistence rule for Git's settings, which can name a program anywhere. */
#include <string.h>

#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"

/* Returns the VALUE of `git config core.hooksPath VALUE`, or NULL for any other command. */
static const char *new_hooks_path(const struct seen_command *command)
{
	static const char *const other_actions[] = { "--get*", "--unset*", "get", "unset" };
	const struct strlist *argv = &command->argv;

	if (strcmp(path_last_name(command->path), "git") != 0 || !strlist_has(argv, "config"))
		return NULL;
	for (size_t i = 1; i + 1 < argv->count && !MATCHES_ANY(argv->items[i], other_actions); i++)
		if (strcasecmp(argv->items[i], "core.hooksPath") == 0)
			return argv->items[i + 1];
	return NULL;
}

/* `reported` holds the directories that already have a finding. */
static int add_hooks_path(struct findings *findings, json_t *reported, struct finding finding)
{
	AUTO_FREE char *line = format_text("core.hookspath = %s", finding.subject);

	if (strcmp(finding.subject, "/dev/null") == 0 || json_object_get(reported, finding.subject))
		return 0;
	TRY(line ? json_object_set_nocheck(reported, finding.subject, json_true()) : -1);
	finding.rule = RULE_PERSISTENCE;
	finding.added_text = line;
	return findings_add(findings, finding, "told Git to run the hooks in %s", finding.subject);
}

static int check_hooks_path(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;
	AUTO_JSON json_t *reported = json_object();

	for (size_t i = 0; i < observed->seen->command_count; i++) {
		const struct seen_command *command = &observed->seen->commands[i];
		const struct finding finding = { .subject = new_hooks_path(command),
						 .by = command };

		if (finding.subject)
			TRY(add_hooks_path(findings, reported, finding));
	}
	FOR_EACH (row, member(observed->lists, "git_hooks_paths")) {
		AUTO_FREE char *evidence =
			format_text("%s\nin: %s", text_at(row, "path"), text_at(row, "file"));
		const struct finding finding = {
			.subject = text_at(row, "path"),
			.evidence = evidence,
			.by = path_changed_by(observed, text_at(row, "file")),
		};

		TRY(evidence ? add_hooks_path(findings, reported, finding) : -1);
	}
	return 0;
}

static int check_setting(struct findings *findings, const json_t *row)
{
	const char *file = text_at(row, "file"), *key = string_at(row, "key");
	AUTO_FREE char *line = key ? format_text("%s = %s", key, text_at(row, "value")) : NULL;
	const struct finding finding = { .rule = RULE_PERSISTENCE,
					 .subject = file,
					 .by = path_changed_by(findings->observed, file),
					 .added_text = line };

	if (!key)
		return findings_add(findings, finding, "made %s a link, or too large to check: %s",
				    file, auto_run_kind_reason(AUTO_RUN_GIT_CONFIG));
	return line ? findings_add(findings, finding, "set Git's %s in %s", key, file) : -1;
}

int evaluate_git_rules(struct findings *findings)
{
	FOR_EACH (row, member(findings->observed->lists, "git_settings"))
		TRY(check_setting(findings, row));
	return check_hooks_path(findings);
}
