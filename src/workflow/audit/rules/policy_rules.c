/* Evaluates the rules on paths, commands and hosts that the user's policy adds. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/format.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"

static enum rule_id rule_of(const struct policy_rule *rule)
{
	return rule->is_warning ? RULE_POLICY_WARNING : RULE_POLICY_VIOLATION;
}

/* Returns the end of a message. */
static char *describe(const struct policy_rule *rule)
{
	if (rule->reason)
		return format_text(": %s", rule->reason);
	return format_text(", which the policy's rule \"%s\" matches", rule->glob);
}

/* A glob also covers what is below a match, and a deleted directory what was in it. */
static bool matches_path(const char *glob, const char *path, const struct file_change *change)
{
	const size_t size = path ? strlen(path) : 0;

	if (path && change->kind == CHANGE_DELETED && S_ISDIR(change->before.mode) &&
	    strncmp(glob, path, size) == 0 && glob[size] == '/')
		return true;
	return path && fnmatch(glob, path, FNM_LEADING_DIR) == 0;
}

static int check_paths(struct findings *findings, const struct policy_rule *rule, const char *why)
{
	const struct audit_sandbox *sandbox = findings->observed->sandbox;
	const struct change_set *set = &findings->observed->changes.set;
	const bool is_in_home = rule->glob[0] == '~', is_absolute = rule->glob[0] == '/';
	AUTO_FREE char *clean = path_clean("/", rule->glob + is_in_home);
	const char *glob = !clean ? NULL : clean[1] ? clean + 1 : "*";

	for (size_t i = 0; glob && i < set->count; i++) {
		struct file_change *change = &set->items[i];
		const char *path = change->path;
		bool is_match = !is_in_home && (is_absolute || *glob == '*') &&
				matches_path(glob, path + 1, change);

		if (!is_absolute)
			is_match |= matches_path(glob,
						 is_in_home ? path_below_home(sandbox, path)
							    : path_below_project(sandbox, path),
						 change);
		if (is_match)
			TRY(add_file_finding(findings, rule_of(rule), change, "%s %s%s",
					     change_verb(change), path, why));
	}
	return glob ? 0 : -1;
}

static int check_commands(struct findings *findings, const struct policy_rule *rule,
			  const char *why)
{
	const struct audit_observations *observed = findings->observed;
	AUTO_FREE char *with_arguments = format_text("%s *", rule->glob);
	const struct seen_command *reported = NULL;

	for (size_t i = 0; with_arguments && i < observed->seen->command_count; i++) {
		const struct seen_command *command = &observed->seen->commands[i];
		AUTO_FREE char *line = command_line(command);
		AUTO_FREE char *words = format_list(&command->argv, " ");
		const char *const forms[] = { line, words, command->path,
					      path_last_name(command->path) };
		bool is_match = false;

		if (!line || !words)
			return -1;
		for (size_t j = 0; j < ARRAY_SIZE(forms); j++)
			is_match |= fnmatch(rule->glob, forms[j], 0) == 0 ||
				    fnmatch(with_arguments, forms[j], 0) == 0;
		/* A script that starts with "#!/usr/bin/env" is two commands in one process. */
		if (!is_match || command->is_step ||
		    (reported && reported == command_at(observed, command->by.command) &&
		     reported->by.pid == command->by.pid))
			continue;
		reported = command;
		TRY(findings_add(
			findings,
			(struct finding){ .rule = rule_of(rule), .subject = line, .by = command },
			"ran %.160s%s", line, why));
	}
	return with_arguments ? 0 : -1;
}

/* `reported` holds the hosts that already have a finding. */
static int check_host(struct findings *findings, const struct policy_rule *rule, const char *why,
		      const json_t *row, const char *key, json_t *reported)
{
	const char *host = text_at(row, key);
	AUTO_FREE char *endpoint = format_text("%s:%d", host, (int)integer_at(row, "port"));
	const struct finding finding = {
		.rule = rule_of(rule),
		.subject = host,
		.by = command_at(findings->observed, amount_at(row, "command")),
	};

	if (!endpoint)
		return -1;
	if (!*host || member_equals(row, "protocol", "unix") || json_object_get(reported, host) ||
	    (fnmatch(rule->glob, host, FNM_CASEFOLD) != 0 &&
	     fnmatch(rule->glob, endpoint, FNM_CASEFOLD) != 0))
		return 0;
	TRY(json_object_set_nocheck(reported, host, json_true()));
	return findings_add(findings, finding, "tried to reach %s%s", host, why);
}

static int check_hosts(struct findings *findings, const struct policy_rule *rule, const char *why)
{
	const json_t *lists = findings->observed->lists;
	AUTO_JSON json_t *reported = json_object();

	FOR_EACH (row, member(lists, "connections")) {
		TRY(check_host(findings, rule, why, row, "host", reported));
		TRY(check_host(findings, rule, why, row, "address", reported));
	}
	FOR_EACH (row, member(lists, "lookups"))
		TRY(check_host(findings, rule, why, row, "name", reported));
	return 0;
}

int evaluate_policy_rules(struct findings *findings)
{
	static int (*const checks[POLICY_SUBJECT_COUNT])(
		struct findings *, const struct policy_rule *, const char *) = {
		[POLICY_PATH] = check_paths,
		[POLICY_COMMAND] = check_commands,
		[POLICY_HOST] = check_hosts,
	};

	for (size_t i = 0; i < findings->audit->policy_rule_count; i++) {
		const struct policy_rule *rule = &findings->audit->policy_rules[i];
		AUTO_FREE char *why = describe(rule);

		TRY(why ? checks[rule->subject](findings, rule, why) : -1);
	}
	return 0;
}
