#include "workflow/audit/rules/file_findings.h"

#include <sys/stat.h>

#include "base/text/format.h"

const char *change_verb(const struct file_change *change)
{
	static const char *const verbs[] = { "added", "modified", "deleted" };

	return verbs[change->kind];
}

int add_file_finding(struct findings *findings, enum rule_id rule, struct file_change *change,
		     const char *format, ...)
{
	const struct audit_observations *observed = findings->observed;
	const struct file_state *state = change->after.mode ? &change->after : &change->before;
	const struct change_text *text = change_texts_find(&observed->texts, change);
	const struct seen_command *by = path_changed_by(observed, change->path);
	const bool is_link = S_ISLNK(change->after.mode) && text->at[MOMENT_AFTER];
	/* A package manager only unpacks what a package ships. */
	const bool is_shipped = !by || command_serves_manager(observed, by);
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);
	AUTO_FREE char *evidence =
		format_text("%s: %s%s%s, mode %04o, owner %u:%u, %llu bytes", change->path,
			    file_type_name(state->mode), is_link ? " to " : "",
			    is_link ? text->at[MOMENT_AFTER] : "", state->mode & 07777, state->uid,
			    state->gid, (unsigned long long)state->size);

	if (!message || !evidence)
		return -1;
	return findings_add(findings,
			    (struct finding){ .rule = rule,
					      .subject = change->path,
					      .evidence = evidence,
					      .by = by,
					      .package = is_shipped ? change->package : NULL,
					      .added_text = is_link ? NULL : text->added,
					      .is_cited = &change->is_notable },
			    "%s", message);
}
