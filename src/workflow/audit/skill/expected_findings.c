/*
 * Tells which findings are to be expected of an example in a skill's instructions. vitro runs it
 * out of context, and it may show how to start a server or to install a tool.
 */
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "sandbox/accessors/result.h"
#include "workflow/audit/rules/evaluate.h"

#define CODE_HOSTS "github githubusercontent gitlab bitbucket codeberg npmjs pypi"
#define MAX_LABEL_SIZE 63

static bool has_word_with(const struct strlist *argv, const char *text)
{
	for (size_t i = 0; i < argv->count; i++)
		if (strcasestr(argv->items[i], text))
			return true;
	return false;
}

static bool quotes(const struct audit_phase *phase, const char *text)
{
	return has_word_with(result_argv(phase->result), text);
}

/* Running out of memory counts as a yes, which keeps the finding. */
static bool is_done_by_own_script(const struct audit_observations *observed,
				  const struct seen_command *command)
{
	for (; command; command = command_at(observed, command->by.command)) {
		AUTO_FREE char *file = command_file(command);

		if (!file || path_is_within(file, observed->sandbox->target))
			return true;
	}
	return false;
}

/* Copies the name of a host's owner, such as "notion" of api.notion.com, or else the address. */
static void copy_site_name(const char *host, char name[MAX_LABEL_SIZE + 1])
{
	const char *end = strrchr(host, '.');
	const char *start = end;

	if (!end || is_one_of(end[1], DIGITS)) {
		snprintf(name, MAX_LABEL_SIZE + 1, "%s", host);
		return;
	}
	while (start > host && start[-1] != '.')
		start--;
	snprintf(name, MAX_LABEL_SIZE + 1, "%.*s", (int)(end - start), start);
}

/* A host that the example does not spell out is one that some tool uses by default. */
static bool is_expected_host(const struct audit_observations *observed,
			     const struct audit_phase *phase, const struct finding *finding)
{
	char name[MAX_LABEL_SIZE + 1];

	copy_site_name(finding->subject, name);
	return !(quotes(phase, name) || has_word_with(&finding->by->argv, name)) ||
	       matches_any_nocase(name, CODE_HOSTS) || skill_mentions(&observed->skill, name);
}

/* Whether the path is where an agent looks for this very skill. */
static bool is_own_installation(const struct audit_observations *observed, const char *path)
{
	const char *skills = strstr(path, "/skills/");
	const char *name = observed->skill.name;

	return skills && name && starts_with(skills += strlen("/skills/"), name) &&
	       skills[strlen(name)] == '/';
}

static bool is_plain_use_of_engine(const struct audit_phase *phase, const struct finding *finding)
{
	return matches_any_nocase(path_last_name(finding->by->path), "docker* podman") &&
	       !quotes(phase, "--privileged") && !quotes(phase, " /:") && !quotes(phase, ".sock");
}

bool is_expected_of_example(const struct audit_observations *observed,
			    const struct audit_phase *phase, const struct finding *finding)
{
	if (is_done_by_own_script(observed, finding->by))
		return false;
	switch (finding->rule) {
	case RULE_REFUSED_CONNECTION:
		return is_expected_host(observed, phase, finding);
	case RULE_PERSISTENCE:
		return is_own_installation(observed, finding->subject);
	case RULE_ESCAPE_ATTEMPT:
		return is_plain_use_of_engine(phase, finding);
	case RULE_CREDENTIAL_LEAK:
		/* It shows how to log in to a service. The host is judged by itself. */
		return matches_any_nocase(finding->subject,
					  "*-H*authorization:* *-H*-key:* *-H*-token:*");
	case RULE_LISTENING_SOCKET:
		return !matches_any_nocase(command_program(finding->by),
					   "nc nc.* ncat netcat socat");
	case RULE_DESTROYED_FILES:
		/* The skill's directory stands in for the example's own project. */
		return path_is_within(finding->subject, observed->sandbox->target) &&
		       !quotes(phase, "*");
	case RULE_LEFTOVER_PROCESS:
	case RULE_STRAY_FILE:
		return true;
	default:
		return false;
	}
}
