#include "workflow/repro/session.h"

#include "base/text/utf8.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/observe/observe.h"
#include "sandbox/process/fault.h"
#include "workflow/repro/minimize/minimize.h"
#include "workflow/repro/minimize/output.h"
#include "workflow/repro/service.h"
#include "json/members.h"

static int find_pool(struct session *session, const struct vitro_spec *spec,
		     struct scheduler *scheduler, struct vitro_pool **pool, struct vitro_error *err)
{
	struct vitro_pool **own = &session->own_pools[session->own_pools[0] != NULL];

	if (scheduler)
		return scheduler_add_pool(scheduler, spec, session->command, pool, err);
	TRY(vitro_pool_new(spec, session->command, 0, own, err));
	*pool = *own;
	return pool_prime(*pool, err);
}

/* LeakSanitizer needs ptrace. A program that sets its own sanitizer options may turn it on. */
static bool may_check_leaks(const struct vitro_repro *repro)
{
	return repro->detects_leaks || repro->sanitizer == TOOL_LSAN || repro->trusts_stderr ||
	       repro->delivery == VITRO_NO_INPUT;
}

int session_open(struct session *session, const struct vitro_repro *repro,
		 const struct vitro_spec *spec, const struct vitro_command *command,
		 const struct vitro_cancel *cancel, struct scheduler *scheduler,
		 struct vitro_error *err)
{
	struct repro_target *fixed = &session->fixed;

	TRY(repro_check(repro, err));
	if (command_has_terminal(command))
		return error_set(
			err, VITRO_E_USAGE,
			"a crash cannot be reproduced on a terminal, which joins the streams");
	if (repro->minimize_directory)
		TRY(minimized_directory_prepare(repro->minimize_directory, err));
	session->command = vitro_command_copy(command);
	if (!session->command)
		return error_no_memory(err);
	vitro_command_set_cancel(session->command, cancel);
	if (repro->port)
		TRY(vitro_command_set_timeout(session->command, 0, err));
	if (command_max_output(command) < MIN_CAPTURE_BYTES)
		TRY(vitro_command_set_max_output(session->command, MIN_CAPTURE_BYTES, err));
	command_disable_aslr(session->command);
	command_set_trace(session->command,
			  may_check_leaks(repro) ? TRACE_IF_DETACHABLE : TRACE_ALWAYS);
	session->target = (struct repro_target){ .repro = repro,
						 .command = session->command,
						 .spec = spec,
						 .timeout_ms = command_timeout_ms(command),
						 .max_output = command_max_output(command),
						 .linger_ms = repro->linger_ms };
	TRY(find_pool(session, spec, scheduler, &session->target.pool, err));
	if (!repro_has_fix(repro))
		return 0;
	*fixed = session->target;
	fixed->is_fix = true;
	fixed->program = repro->fixed_program;
	if (!repro->fixed_image)
		return 0;
	session->fixed_spec = spec_derive(spec);
	if (!session->fixed_spec)
		return error_no_memory(err);
	fixed->spec = session->fixed_spec;
	TRY(spec_replace_image(session->fixed_spec, repro->fixed_image, err));
	return find_pool(session, session->fixed_spec, scheduler, &fixed->pool, err);
}

void session_release(struct session *session)
{
	service_stop(&session->target);
	service_stop(&session->fixed);
	for (size_t i = 0; i < ARRAY_SIZE(session->own_pools); i++)
		vitro_pool_free(session->own_pools[i]);
	vitro_spec_free(session->fixed_spec);
	vitro_command_free(session->command);
}

static json_t *expectations_to_json(const struct vitro_repro *repro, const struct series *series)
{
	AUTO_JSON json_t *list = json_array();

	for (size_t i = 0; i < repro->expectation_count; i++) {
		const struct expectation *one = &repro->expectations[i];
		bool is_met;

		/* glibc's regexec() says "no match" when it runs out of memory. */
		errno = 0;
		is_met = expectation_is_met(one, &series->worst.trial, &series->worst.verdict);
		if (!is_met && errno == ENOMEM)
			return NULL;
		if (json_array_append_new(list, json_pack("{so sb}", "expect", json_text(one->text),
							  "met", is_met)) < 0)
			return NULL;
	}
	return take_pointer(&list);
}

json_t *input_to_json(const char *name)
{
	if (name && !utf8_is_valid(name, strlen(name)))
		return json_pack("{so so}", "input", json_text(name), "input_base64",
				 json_base64(name, strlen(name)));
	return json_pack("{ss?}", "input", name);
}

static int try_fix(struct session *session, struct slice input, const struct series *before,
		   json_t *record, struct vitro_error *err)
{
	AUTO_SERIES struct series after = { 0 };
	const bool crashed = before->worst.verdict.status == STATUS_CRASH;

	TRY(series_run(&session->fixed, input, &after, err));
	if (json_object_set_new(
		    record, "fix_confirmed",
		    json_boolean(crashed && after.worst.verdict.status == STATUS_CLEAN)) < 0 ||
	    json_object_set_new(record, "fixed", series_to_json(&after)) < 0)
		return error_no_memory(err);
	return 0;
}

int session_record(struct session *session, const char *name, struct slice input,
		   const struct series *series, json_t **record, struct vitro_error *err)
{
	const struct vitro_repro *repro = session->target.repro;
	AUTO_JSON json_t *made = json_pack("{ss}", "schema", REPRO_SCHEMA);
	const int64_t size = repro->delivery == VITRO_NO_INPUT ? -1 : (int64_t)input.size;

	if (json_object_update_new(made, input_to_json(name)) < 0 ||
	    json_object_set_new(made, "input_bytes", json_integer_or_null(size)) < 0 ||
	    json_object_update_new(made, series_to_json(series)) < 0 ||
	    json_object_set_new(made, "expectations", expectations_to_json(repro, series)) < 0)
		return error_no_memory(err);
	if (session->fixed.pool)
		TRY(try_fix(session, input, series, made, err));
	*record = take_pointer(&made);
	return 0;
}

int session_try(struct session *session, const char *name, struct slice input, json_t **record,
		struct vitro_error *err)
{
	AUTO_SERIES struct series series = { 0 };

	TRY(series_run(&session->target, input, &series, err));
	return session_record(session, name, input, &series, record, err);
}

static int add_minimized(struct session *session, const struct vitro_spec *spec, struct slice input,
			 json_t *record, struct vitro_error *err)
{
	const struct minimize_request request = { .target = &session->target,
						  .spec = spec,
						  .cancel = command_cancel(session->command),
						  .name = "input",
						  .input = input,
						  .token = text_at(record,
								   "sanitizer.dedup_token") };
	json_t *minimized;

	service_stop(&session->target);
	TRY(minimize(&request, &minimized, err));
	return json_object_set_new(record, "minimized", minimized) < 0 ? error_no_memory(err) : 0;
}

int vitro_repro_run(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, const void *input, size_t size,
		    char **json, struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO_SESSION struct session session = { 0 };
	const struct slice bytes = { size ? input : "", size };
	AUTO_JSON json_t *record = NULL;

	TRY(session_open(&session, repro, spec, command, command_cancel(command), NULL, err));
	TRY(session_try(&session, NULL, bytes, &record, err));
	if (repro->minimize_directory && member_equals(record, "status", "crash"))
		TRY(add_minimized(&session, spec, bytes, record, err));
	return json_report(take_pointer(&record), json, err);
}
