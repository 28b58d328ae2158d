#include "repro/session.h"

#include "repro/service.h"
#include "sandbox/observe.h"

/* A record has this much of the log. */
#define LOG_EXCERPT (64U << 10)
/* What is judged must not depend on how much of it the caller wants to see. */
#define LEAST_CAPTURE (256U << 10)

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

int session_open(struct session *session, const struct vitro_repro *repro,
		 const struct vitro_spec *spec, const struct vitro_command *command,
		 const struct vitro_cancel *cancel, struct scheduler *scheduler,
		 struct vitro_error *err)
{
	struct target *fixed = &session->fixed;

	TRY(repro_check(repro, err));
	if (command->spawn.terminal)
		return error_set(
			err, VITRO_E_USAGE,
			"a crash cannot be reproduced on a terminal, which joins the streams");
	session->command = vitro_command_copy(command);
	if (!session->command)
		return error_no_memory(err);
	session->command->cancel = cancel;
	if (repro->port)
		session->command->spawn.timeout_ms = 0;
	if (command->max_output < LEAST_CAPTURE)
		session->command->max_output = LEAST_CAPTURE;
	command_disable_aslr(session->command);
	session->target = (struct target){ .repro = repro,
					   .command = session->command,
					   .timeout_ms = command->spawn.timeout_ms,
					   .max_output = command->max_output };
	TRY(find_pool(session, spec, scheduler, &session->target.pool, err));
	if (!repro_has_fix(repro))
		return 0;
	*fixed = session->target;
	fixed->program = repro->fixed_program;
	if (!repro->fixed_image)
		return 0;
	session->fixed_spec = *spec;
	session->fixed_spec.blueprint.image = repro->fixed_image;
	session->fixed_spec.blueprint.rootfs = NULL;
	return find_pool(session, &session->fixed_spec, scheduler, &fixed->pool, err);
}

void session_release(struct session *session)
{
	service_stop(&session->target);
	service_stop(&session->fixed);
	for (size_t i = 0; i < ARRAY_SIZE(session->own_pools); i++)
		vitro_pool_free(session->own_pools[i]);
	vitro_command_free(session->command);
}

/* All the runs of one input on one target, and the one that says most: the first of the worst. */
struct series {
	uint64_t total;
	uint64_t counts[STATUS_CRASH + 1];
	struct trial trial;
	struct verdict verdict;
};

static void series_release(struct series *series)
{
	trial_release(&series->trial);
	verdict_release(&series->verdict);
}

static int shorten(struct output *output, size_t limit)
{
	const struct strlist no_secrets = { 0 };
	AUTO(capture_release)
	struct capture capture = { .limit = limit, .mask.secrets = &no_secrets };

	if (output->bytes.size <= limit || limit >= LEAST_CAPTURE)
		return 0;
	capture_feed(&capture, output->bytes.data, output->bytes.size);
	buffer_release(&output->bytes);
	return capture_finish(&capture, output);
}

static int shorten_output(struct trial *trial, size_t limit)
{
	for (int i = VITRO_STDOUT; i <= VITRO_STDERR && trial->result; i++)
		TRY(shorten(&trial->result->outputs[i], limit));
	return shorten(&trial->exchange.reply, limit);
}

static int run_once(struct target *target, struct text input, struct series *series,
		    struct vitro_error *err)
{
	const struct vitro_repro *repro = target->repro;
	AUTO_VERDICT struct verdict verdict = { 0 };
	AUTO_TRIAL struct trial trial = { 0 };

	TRY(repro->port ? service_exchange(target, input, &trial, err)
			: trial_run(target, input, &trial, err));
	if (verdict_reach(&verdict, &trial, input,
			  repro->trusts_stderr || repro->delivery == VITRO_NO_INPUT) < 0 ||
	    shorten_output(&trial, target->max_output) < 0)
		return error_no_memory(err);
	series->counts[verdict.status]++;
	if (series->total++ > 0 && verdict.status <= series->verdict.status)
		return 0;
	series_release(series);
	series->trial = trial;
	series->verdict = verdict;
	trial = (struct trial){ 0 };
	verdict = (struct verdict){ 0 };
	return 0;
}

static int run_series(struct target *target, struct text input, struct series *series,
		      struct vitro_error *err)
{
	do
		TRY(run_once(target, input, series, err));
	while (series->total < target->repro->runs && !cancel_has_fired(target->command->cancel));
	/* Without a network of its own, the other server would find the port taken. */
	if (repro_has_fix(target->repro))
		service_stop(target);
	return 0;
}

static json_t *exchange_to_json(const struct exchange *exchange)
{
	AUTO_JSON json_t *service =
		json_pack("{sb sb sb}", "connected", exchange->has_connected, "died",
			  exchange->has_died, "died_earlier", exchange->found_it_dead);

	return output_add_json(service, "reply", &exchange->reply) < 0 ? NULL
								       : take_pointer(&service);
}

static json_t *runs_to_json(const struct series *series)
{
	const uint64_t *counts = series->counts;

	return json_pack("{sI sI sI sI sf}", "total", (json_int_t)series->total, "crash",
			 (json_int_t)counts[STATUS_CRASH], "clean",
			 (json_int_t)counts[STATUS_CLEAN], "incomplete",
			 (json_int_t)counts[STATUS_INCOMPLETE], "rate",
			 (double)counts[STATUS_CRASH] / (double)series->total);
}

static json_t *poc_to_json(const struct stage *stage)
{
	if (!stage->input)
		return json_null();
	return json_pack("{so ss}", "path", json_text(stage->input), "read_only_by",
			 guard_name(stage->guard));
}

static json_t *series_to_json(const struct series *series)
{
	const struct verdict *verdict = &series->verdict;
	const struct trial *trial = &series->trial;
	const size_t shown = trial->log.size < LOG_EXCERPT ? trial->log.size : LOG_EXCERPT;

	return json_pack(
		"{ss ss? so so so so so so sb so so}", "status", status_name(verdict->status),
		"reason", gap_name(verdict->gap), "message", json_text(verdict->message),
		"sanitizer",
		finding_to_json(&verdict->report, verdict->evidence, &verdict->candidate,
				verdict->source),
		"runs", runs_to_json(series), "poc", poc_to_json(&trial->stage), "aslr_disabled",
		trial->result ? json_boolean(result_aslr_was_off(trial->result)) : json_null(),
		"log", json_bytes(buffer_text(&trial->log), shown), "log_truncated",
		trial->log_is_cut || shown < trial->log.size, "service",
		trial->is_exchange ? exchange_to_json(&trial->exchange) : json_null(), "result",
		trial->result ? result_to_json(trial->result) : json_null());
}

static json_t *expectations_to_json(const struct vitro_repro *repro, const struct series *series)
{
	AUTO_JSON json_t *list = json_array();

	for (size_t i = 0; i < repro->expectation_count; i++) {
		const struct expectation *one = &repro->expectations[i];
		bool is_met;

		/* glibc's regexec() says "no match" when it runs out of memory. */
		errno = 0;
		is_met = expectation_is_met(one, &series->trial, &series->verdict);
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
	if (name && !is_utf8(name, strlen(name)))
		return json_pack("{so so}", "input", json_text(name), "input_base64",
				 json_base64(name, strlen(name)));
	return json_pack("{ss?}", "input", name);
}

static int try_fix(struct session *session, struct text input, const struct series *before,
		   json_t *record, struct vitro_error *err)
{
	AUTO(series_release) struct series after = { 0 };
	const bool crashed = before->verdict.status == STATUS_CRASH;

	TRY(run_series(&session->fixed, input, &after, err));
	if (json_object_set_new(record, "fix_confirmed",
				json_boolean(crashed && after.verdict.status == STATUS_CLEAN)) <
		    0 ||
	    json_object_set_new(record, "fixed", series_to_json(&after)) < 0)
		return error_no_memory(err);
	return 0;
}

int session_try(struct session *session, const char *name, struct text input, json_t **record,
		struct vitro_error *err)
{
	const struct vitro_repro *repro = session->target.repro;
	AUTO_JSON json_t *made = json_pack("{ss}", "schema", REPRO_SCHEMA);
	AUTO(series_release) struct series series = { 0 };
	const int64_t size = repro->delivery == VITRO_NO_INPUT ? -1 : (int64_t)input.size;

	TRY(run_series(&session->target, input, &series, err));
	if (json_object_update_new(made, input_to_json(name)) < 0 ||
	    json_object_set_new(made, "input_bytes", json_figure(size)) < 0 ||
	    json_object_update_new(made, series_to_json(&series)) < 0 ||
	    json_object_set_new(made, "expectations", expectations_to_json(repro, &series)) < 0)
		return error_no_memory(err);
	if (session->fixed.pool)
		TRY(try_fix(session, input, &series, made, err));
	*record = take_pointer(&made);
	return 0;
}

int vitro_repro_run(const struct vitro_repro *repro, const struct vitro_spec *spec,
		    const struct vitro_command *command, const void *input, size_t size,
		    char **json, struct vitro_error *err)
{
	AUTO_SESSION struct session session = { 0 };
	json_t *record;

	TRY(session_open(&session, repro, spec, command, command->cancel, NULL, err));
	TRY(session_try(&session, NULL, (struct text){ size ? input : "", size }, &record, err));
	return json_report(record, json, err);
}
