#include "workflow/audit/fetch/package_audit.h"

#include <sys/stat.h>

#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "workflow/audit/compare.h"
#include "workflow/audit/fetch/fetch.h"
#include "workflow/audit/run.h"
#include "json/text.h"

/* Package managers and compilers need more than an audit of a script does. */
#define DEFAULT_MEMORY (2048.0 * 1024 * 1024)

static int check_package(const struct vitro_audit *audit, const struct package_spec *package,
			 const struct sandbox_config *config, struct vitro_error *err)
{
	const struct ecosystem *ecosystem = package->ecosystem;
	struct stat st;

	if (ecosystem != audit->package.ecosystem)
		return error_set(
			err, VITRO_E_USAGE,
			"cannot compare %.200s with %.200s: they are for different package managers",
			package->text, audit->package.text);
	if (audit->is_confined && package->file)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "%.200s is a file of the host, which may not be read",
					   package->text),
				 err, "name a package in a registry");
	if (audit->is_confined && config->settings.network == NETWORK_NONE)
		return with_hint(error_set(err, VITRO_E_REFUSED, "fetching %.200s is not allowed",
					   package->text),
				 err, "the operator can allow it with --allow-host %s",
				 ecosystem->rule);
	if (package->file && stat(package->file, &st) < 0)
		return error_from_path(err, "cannot audit %s", package->file);
	if (package->file && !S_ISREG(st.st_mode))
		return error_set(err, VITRO_E_BAD_INPUT, "cannot audit %s: it is not a file",
				 package->file);
	return 0;
}

static int check_request(const struct vitro_audit *audit, const struct vitro_spec *spec,
			 const struct vitro_command *command, struct vitro_error *err)
{
	if (!audit->package.text)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "there is no package to compare %.200s with",
				  audit->compared.text),
			err, "name both, as in: vitro audit --compare npm:ms@2.1.2 npm:ms@2.1.3");
	if (command_argv(command)->count > 0 || audit->target.from)
		return with_hint(error_set(err, VITRO_E_USAGE, "an audit of %.200s takes no %s",
					   audit->package.text,
					   audit->target.from ? "target" : "command"),
				 err, "give it files with --project, and use --keep to run more");
	TRY(check_package(audit, &audit->package, spec_config(spec), err));
	return audit->compared.text ? check_package(audit, &audit->compared, spec_config(spec), err)
				    : 0;
}

static int audit_fetched(const struct vitro_audit *audit, struct fetched *fetched,
			 const struct vitro_spec *spec, const struct vitro_command *given,
			 json_t **report, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = vitro_command_copy(given);
	AUTO_SPEC struct vitro_spec *own = spec_derive(spec);

	if (!command || !own)
		return error_no_memory(err);
	command_unset_env(command, &fetched->source.variables);
	if (audit->is_confined)
		spec_remove_network(own);
	package_show_progress(spec, "auditing", fetched->spec);
	return audit_run_once(audit, fetched, own, command, report, err);
}

static int fetch_and_audit(const struct vitro_audit *audit, const struct vitro_spec *spec,
			   const struct vitro_command *command, json_t **report,
			   struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *own = spec_derive(spec);
	AUTO_FETCHED struct fetched new = FETCHED_INIT(&audit->package);
	AUTO_FETCHED struct fetched old = FETCHED_INIT(&audit->compared);
	AUTO_JSON json_t *old_report = NULL;
	struct vitro_audit old_audit = *audit;

	TRY(own ? check_request(audit, spec, command, err) : error_no_memory(err));
	TRY(vitro_spec_set_default_limit(own, VITRO_MEMORY, DEFAULT_MEMORY, err));
	TRY(fetch_package(&new, audit, own, command, err));
	if (audit->compared.text) {
		old_audit.keep_sandbox = false;
		old_audit.image = NULL;
		TRY(fetch_package(&old, audit, own, command, err));
		TRY(audit_fetched(&old_audit, &old, own, command, &old_report, err));
	}
	TRY(audit_fetched(audit, &new, own, command, report, err));
	return old_report && reports_compare(*report, old_report) < 0 ? error_no_memory(err) : 0;
}

int package_audit_run(const struct vitro_audit *audit, const struct vitro_spec *spec,
		      const struct vitro_command *command, json_t **report, struct vitro_error *err)
{
	const int status = fetch_and_audit(audit, spec, command, report, err);

	spec_progress(spec, NULL);
	return status;
}
