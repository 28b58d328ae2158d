#include "workflow/audit/audit.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/set_text.h"
#include "image/oci/reference.h"
#include "net/endpoint.h"
#include "workflow/audit/fetch/ecosystems.h"

struct vitro_audit *vitro_audit_new(void)
{
	return calloc(1, sizeof(struct vitro_audit));
}

void audit_truncate_ignores(struct vitro_audit *audit, size_t first)
{
	while (audit->ignore_count > first) {
		const struct ignore_entry *last = &audit->ignores[--audit->ignore_count];

		free(last->glob);
		free(last->reason);
	}
}

void audit_truncate_policy_rules(struct vitro_audit *audit, size_t first)
{
	while (audit->policy_rule_count > first) {
		const struct policy_rule *last = &audit->policy_rules[--audit->policy_rule_count];

		free(last->glob);
		free(last->reason);
	}
}

void vitro_audit_free(struct vitro_audit *audit)
{
	if (!audit)
		return;
	audit_truncate_ignores(audit, 0);
	free(audit->ignores);
	audit_truncate_policy_rules(audit, 0);
	free(audit->policy_rules);
	free(audit->target.from);
	free(audit->target.to);
	free(audit->target.resolved);
	package_spec_release(&audit->package);
	package_spec_release(&audit->compared);
	strlist_release(&audit->fetch_hosts);
	free(audit->image);
	free(audit);
}

int vitro_audit_set_target(struct vitro_audit *audit, const char *source, const char *destination,
			   struct vitro_error *err)
{
	AUTO_FREE char *resolved = realpath(source, NULL);
	struct stat st;

	if (!resolved || stat(resolved, &st) < 0)
		return with_hint(error_from_path(err, "cannot audit %s", source), err,
				 "the target is a file or a directory on this machine");
	if (!S_ISDIR(st.st_mode) && !S_ISREG(st.st_mode))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "cannot audit %s: it is neither a file nor a directory", source);
	if (destination && !destination[0])
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the destination of %s is empty", source),
			err, "leave it out to copy into the working directory");
	TRY(set_text(&audit->target.to, destination, err));
	TRY(set_text(&audit->target.resolved, resolved, err));
	return set_text(&audit->target.from, source, err);
}

/* pip: and apt: are likely mistakes, which deserve a better answer than "no such program". */
bool vitro_audit_names_package(const char *text)
{
	return ecosystem_of(text) || starts_with(text, "pip:") || starts_with(text, "apt:");
}

static int set_package(struct package_spec *field, const char *text, struct vitro_error *err)
{
	AUTO_PACKAGE_SPEC struct package_spec spec = { 0 };

	TRY(package_spec_parse(text, &spec, err));
	package_spec_release(field);
	*field = spec;
	spec = (struct package_spec){ 0 };
	return 0;
}

int vitro_audit_set_package(struct vitro_audit *audit, const char *package, struct vitro_error *err)
{
	return set_package(&audit->package, package, err);
}

int vitro_audit_set_compared(struct vitro_audit *audit, const char *package,
			     struct vitro_error *err)
{
	return set_package(&audit->compared, package, err);
}

int vitro_audit_allow_fetch_host(struct vitro_audit *audit, const char *host,
				 struct vitro_error *err)
{
	struct endpoint endpoint;

	if (!endpoint_parse(host, strlen(host), true, &endpoint))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%.200s' is not a host", host), err,
				 "write one as example.com, example.com:8080 or *.example.com");
	return strlist_add(&audit->fetch_hosts, host) < 0 ? error_no_memory(err) : 0;
}

void vitro_audit_set_confined(struct vitro_audit *audit, bool confined)
{
	audit->is_confined = confined;
}

int audit_add_ignore(struct vitro_audit *audit, const char *rule, const char *glob,
		     const char *reason, struct vitro_error *err)
{
	AUTO_FREE char *own_glob = NULL;
	AUTO_FREE char *own_reason = NULL;
	struct ignore_entry *added;
	int id;

	TRY(id = rule_find(rule, err));
	if (glob && !glob[0])
		return with_hint(error_set(err, VITRO_E_USAGE, "the glob for %s is empty", rule),
				 err, "leave it out to accept all that the rule finds");
	TRY(set_text(&own_glob, glob, err));
	TRY(set_text(&own_reason, reason, err));
	added = ARRAY_ADD(audit->ignores, audit->ignore_count);
	if (!added)
		return error_no_memory(err);
	*added = (struct ignore_entry){ id, take_pointer(&own_glob), take_pointer(&own_reason) };
	return 0;
}

int vitro_audit_ignore(struct vitro_audit *audit, const char *pattern, struct vitro_error *err)
{
	const char *colon = strchrnul(pattern, ':');
	AUTO_FREE char *rule = strndup(pattern, (size_t)(colon - pattern));

	return rule ? audit_add_ignore(audit, rule, *colon ? colon + 1 : NULL, NULL, err)
		    : error_no_memory(err);
}

const char *fail_on_name(enum fail_on fail_on)
{
	static const char *const names[] = { "fail", "warning", "never" };

	return names[fail_on];
}

int vitro_audit_set_fail_on(struct vitro_audit *audit, const char *verdict, struct vitro_error *err)
{
	for (enum fail_on i = FAIL_ON_FAIL; i <= FAIL_ON_NEVER; i++) {
		if (strcmp(verdict, fail_on_name(i)) == 0) {
			audit->fail_on = i;
			return 0;
		}
	}
	return with_hint(error_set(err, VITRO_E_USAGE, "cannot fail on '%.80s'", verdict), err,
			 "the choices are warning, fail and never");
}

void vitro_audit_set_keep(struct vitro_audit *audit, bool keep)
{
	audit->keep_sandbox = keep;
}

int vitro_audit_set_commit(struct vitro_audit *audit, const char *image, struct vitro_error *err)
{
	struct reference reference;

	TRY(reference_parse_new(image, &reference, err));
	return set_text(&audit->image, image, err);
}
