#include "workflow/audit/fetch/fetch.h"

#include <stdio.h>

#include "base/secrets/mask.h"
#include "base/text/format.h"
#include "fs/path.h"
#include "host/spool.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/observe/event_report.h"
#include "workflow/audit/fetch/fetch_sandbox.h"
#include "workflow/audit/fetch/host_apt.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_ROUNDS 20U
#define MAX_PLAN_SIZE (16U << 20)

struct fetch {
	struct fetched *fetched;
	const struct vitro_spec *spec;
	const struct vitro_command *given;
	struct vitro_sandbox *sandbox;
	json_t *request;
	char *wanted; /* the script's last argument */
	struct strlist refused;
	bool has_host_sources;
};

static void fetch_release(struct fetch *fetch)
{
	vitro_sandbox_free(fetch->sandbox);
	json_decref(fetch->request);
	free(fetch->wanted);
	strlist_release(&fetch->refused);
}

void fetched_release(struct fetched *fetched)
{
	package_source_release(&fetched->source);
	json_decref(fetched->plan);
	close_fd(&fetched->archive);
	free(fetched->directory);
}

int fetched_copy_in(const struct fetched *fetched, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err)
{
	if (lseek(fetched->archive, 0, SEEK_SET) < 0)
		return error_from_errno(err, "cannot read the fetched packages");
	return vitro_sandbox_unpack(sandbox, fetched->archive, "/tmp", err);
}

void package_show_progress(const struct vitro_spec *spec, const char *verb,
			   const struct package_spec *package)
{
	char activity[256];

	snprintf(activity, sizeof(activity), "%s %s", verb, package->text);
	spec_progress(spec, activity);
}

static int copy_out(const struct fetch *fetch, struct vitro_error *err)
{
	struct fetched *fetched = fetch->fetched;
	uint64_t room;

	close_fd(&fetched->archive);
	TRY(fetched->archive = spool_file_open(&room, err));
	return vitro_sandbox_pack(fetch->sandbox, FETCHED_DIR, fetched->archive, err);
}

static int make_request(struct fetch *fetch, struct vitro_error *err)
{
	const struct package_spec *package = fetch->fetched->spec;
	const struct ecosystem *ecosystem = package->ecosystem;

	if (package->file)
		fetch->wanted = format_text(FETCHED_DIR "/%s",
					    ecosystem->file_name ? ecosystem->file_name
								 : path_last_name(package->file));
	else
		fetch->wanted = strdup(package->text + strlen(ecosystem->prefix));
	fetch->request =
		json_pack("{ss? ss? so sO s{}}", "name", package->name, "version", package->version,
			  "file", json_text_or_null(package->file ? fetch->wanted : NULL),
			  "settings", fetch->fetched->source.settings, "answers");
	if (!fetch->wanted || !fetch->request)
		return error_no_memory(err);
	TRY(vitro_sandbox_write_file(fetch->sandbox, FETCH_SCRIPT, ecosystem->fetch_script,
				     strlen(ecosystem->fetch_script), err));
	TRY(vitro_sandbox_write_file(
		fetch->sandbox, IMPORT_SCRIPT,
		ecosystem->import_script ? ecosystem->import_script : "",
		ecosystem->import_script ? strlen(ecosystem->import_script) : 0, err));
	return package->file
		       ? fetch_sandbox_add_file(fetch->sandbox, package->file, fetch->wanted, err)
		       : 0;
}

static int run_script(const struct fetch *fetch, const struct vitro_sandbox *sandbox,
		      const char *const *words, const char *last, const json_t *input,
		      struct vitro_result **result, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist argv = { 0 };
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_FREE char *text = input ? json_dumps(input, JSON_COMPACT) : strdup("{}");

	if (!text || strlist_add_all(&argv, words) < 0 || strlist_add(&argv, last) < 0)
		return error_no_memory(err);
	TRY(command_make((const char *const *)argv.items, command_timeout_ms(fetch->given),
			 MAX_PLAN_SIZE, command_cancel(fetch->given), &command, err));
	TRY(vitro_command_set_input(command, text, strlen(text), err));
	TRY(vitro_sandbox_exec(sandbox, command, result, err));
	return vitro_result_outcome(*result) == VITRO_CANCELLED
		       ? error_set(err, VITRO_E_CANCELLED, "the audit was cancelled")
		       : 0;
}

static json_t *parse_output(const struct vitro_result *result)
{
	return json_loads(output_tail(result, VITRO_STDOUT, 1), 0, NULL);
}

static int note_refusals(struct fetch *fetch, const struct vitro_result *result)
{
	const struct connections *connections = result_connections(result);

	for (size_t i = 0; i < connections->count; i++) {
		const struct attempt *attempt = &connections->attempts[i];
		const unsigned port = (unsigned)attempt->port[0] << 8 | attempt->port[1];
		struct endpoint endpoint;

		if (attempt->allowed ||
		    !endpoint_parse(attempt->host, strlen(attempt->host), false, &endpoint))
			continue;
		endpoint.port = port == 80 || port == 443 ? 0 : (uint16_t)port;
		if (fetch->refused.count < 4 &&
		    !strlist_has(&fetch->refused, endpoint_format(&endpoint).text))
			TRY(strlist_add(&fetch->refused, endpoint_format(&endpoint).text));
	}
	return 0;
}

static int explain_failure(const struct fetch *fetch, const struct vitro_result *result,
			   struct vitro_error *err)
{
	const struct package_spec *package = fetch->fetched->spec;
	const char *reason = output_tail(result, VITRO_STDERR, 1);
	AUTO_FREE char *masked = mask_text(&fetch->fetched->source.secrets, reason);
	AUTO_FREE char *flags = format_list(&fetch->refused, " --fetch-host ");

	if (!masked || !flags)
		return error_no_memory(err);
	if (vitro_result_status(result) == 127 || strstr(reason, "No module named 'pip'"))
		return fetch_sandbox_lacks_manager(package, sandbox_image(fetch->sandbox), err);
	if (vitro_result_outcome(result) != VITRO_EXITED)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE, "cannot fetch %.200s: %s",
					   package->text, vitro_result_message(result)),
				 err, "--timeout, --memory and --disk apply to the fetch too");
	error_describe(err, VITRO_E_BAD_INPUT, 0, "cannot fetch %.200s: %.*s", package->text,
		       (int)strcspn(masked, "\n"), masked);
	if (*flags)
		error_hint(err,
			   "it needs a host besides your source; if you trust it, add "
			   "--fetch-host %s",
			   flags);
	return VITRO_E_BAD_INPUT;
}

/* A query that fails has the final word too. The observed install then shows why. */
static int query_pending(const struct fetch *fetch, const json_t *pending, struct vitro_error *err)
{
	const struct ecosystem *ecosystem = fetch->fetched->spec->ecosystem;
	json_t *answers = json_object_get(fetch->request, "answers");
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;

	TRY(query_sandbox_start(fetch->spec, &sandbox, err));
	TRY(fetched_copy_in(fetch->fetched, sandbox, err));
	FOR_EACH (item, pending) {
		const char *file = json_is_string(item) ? json_string_value(item) : "";
		AUTO_RESULT struct vitro_result *result = NULL;
		AUTO_JSON json_t *answer = NULL;

		TRY(run_script(fetch, sandbox, ecosystem->query, file,
			       json_object_get(answers, file), &result, err));
		answer = parse_output(result);
		if (json_object_set_new(answers, file,
					json_is_object(answer)
						? take_pointer(&answer)
						: json_pack("{sb}", "is_final", true)) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/* Returns more than 0 if there has to be another round. */
static int run_round(struct fetch *fetch, struct vitro_error *err)
{
	struct fetched *fetched = fetch->fetched;
	const struct ecosystem *ecosystem = fetched->spec->ecosystem;
	AUTO_RESULT struct vitro_result *result = NULL;

	package_show_progress(fetch->spec, "fetching", fetched->spec);
	TRY(run_script(fetch, fetch->sandbox, ecosystem->fetch, fetch->wanted, fetch->request,
		       &result, err));
	if (note_refusals(fetch, result) < 0)
		return error_no_memory(err);
	if (vitro_result_exit_code(result) == 1 && ecosystem->manager == MANAGER_DPKG &&
	    !fetch->has_host_sources) {
		const int copied = host_apt_copy_in(fetch->sandbox, err);

		fetch->has_host_sources = true;
		if (copied != 0)
			return copied;
	}
	if (vitro_result_status(result) != 0)
		return explain_failure(fetch, result, err);
	json_decref(fetched->plan);
	fetched->plan = parse_output(result);
	TRY(copy_out(fetch, err));
	if (ecosystem->query && member(fetched->plan, "pending")) {
		TRY(query_pending(fetch, member(fetched->plan, "pending"), err));
		return 1;
	}
	if (json_array_size(member(fetched->plan, "packages")) == 0)
		return error_set(err, VITRO_E_IO, "cannot fetch %.200s: no package was listed",
				 fetched->spec->text);
	return 0;
}

/* Only npm goes on without a dependency that it cannot reach. */
static int complete_plan(const struct fetch *fetch)
{
	const struct fetched *fetched = fetch->fetched;
	const enum package_manager manager = fetched->spec->ecosystem->manager;
	json_t *packages = member(fetched->plan, "packages");

	for (size_t i = 0; i < json_array_size(packages); i++) {
		const json_t *listed = json_array_get(packages, i);

		TRY(json_array_set_new(packages, i,
				       json_pack("{ss ss ss}", "manager", manager_name(manager),
						 "name", text_at(listed, "name"), "version",
						 text_at(listed, "version"))));
	}
	for (size_t i = 0; manager == MANAGER_NPM && i < fetch->refused.count; i++)
		TRY(json_array_append_new(
			member(fetched->plan, "skipped"),
			json_sprintf("an optional dependency that needs --fetch-host %s",
				     fetch->refused.items[i])));
	return 0;
}

static int fetch_in_rounds(struct fetch *fetch, const struct vitro_audit *audit,
			   struct vitro_error *err)
{
	struct fetched *fetched = fetch->fetched;

	TRY(package_source_find(&fetched->source, fetched->spec->ecosystem, fetch->given, err));
	TRY(fetch_sandbox_start(fetched, audit, fetch->spec, fetch->given, &fetch->sandbox, err));
	TRY(make_request(fetch, err));
	for (unsigned round = 0; round < MAX_ROUNDS; round++) {
		int has_more;

		TRY(has_more = run_round(fetch, err));
		if (!has_more)
			return complete_plan(fetch) < 0 ? error_no_memory(err) : 0;
	}
	return error_set(
		err, VITRO_E_TOO_LARGE,
		"cannot fetch %.200s: its source distributions still need more after %u rounds",
		fetched->spec->text, MAX_ROUNDS);
}

int fetch_package(struct fetched *fetched, const struct vitro_audit *audit,
		  const struct vitro_spec *spec, const struct vitro_command *command,
		  struct vitro_error *err)
{
	AUTO(fetch_release)
	struct fetch fetch = { .fetched = fetched, .spec = spec, .given = command };
	const int status = fetch_in_rounds(&fetch, audit, err);

	if (status < 0)
		mask_error(&fetched->source.secrets, err);
	return status;
}
