#include "workflow/repro/series.h"

#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/observe/observe.h"
#include "workflow/repro/control.h"
#include "workflow/repro/fix_check.h"
#include "workflow/repro/runtime_evidence.h"
#include "workflow/repro/service.h"

/* A record includes at most this much of the log. */
#define LOG_EXCERPT (64U << 10)

static void judged_release(struct judged_trial *judged)
{
	trial_release(&judged->trial);
	verdict_release(&judged->verdict);
}

void series_release(struct series *series)
{
	judged_release(&series->worst);
	judged_release(&series->earlier_death);
}

static int truncate_output(struct output *output, size_t limit)
{
	const struct strlist no_secrets = { 0 };
	AUTO(capture_release)
	struct capture capture = { .limit = limit, .mask.secrets = &no_secrets };

	if (output->bytes.size <= limit || limit >= MIN_CAPTURE_BYTES)
		return 0;
	capture_feed(&capture, output->bytes.data, output->bytes.size);
	buffer_release(&output->bytes);
	return capture_finish(&capture, output);
}

static int trim_outputs(struct trial *trial, size_t limit)
{
	for (enum vitro_stream i = VITRO_STDOUT; i <= VITRO_STDERR && trial->result; i++) {
		jvm_hide_options(&trial->stage, result_edit_output(trial->result, i));
		TRY(truncate_output(result_edit_output(trial->result, i), limit));
	}
	return truncate_output(&trial->exchange.reply, limit);
}

/* Returns the status. `run` is swapped with `kept` if its status is more severe. */
static int judge(struct repro_target *target, struct slice input, struct judged_trial *run,
		 struct judged_trial *kept, bool has_input, struct vitro_error *err)
{
	const struct vitro_repro *repro = target->repro;
	const struct judged_trial previous = *kept;

	if (verdict_decide(&run->verdict, &run->trial, input,
			   repro->trusts_stderr || repro->delivery == VITRO_NO_INPUT) < 0)
		return error_no_memory(err);
	if (run->verdict.needs_control && has_input)
		TRY(control_run(target, input, &run->verdict, err));
	if (target->is_fix)
		fix_check(&run->verdict, &run->trial, input);
	if (runtime_report_take_native(&run->verdict.report, &run->trial.fault.report) < 0 ||
	    trim_outputs(&run->trial, target->max_output) < 0)
		return error_no_memory(err);
	fault_complete_verdict(&run->trial.fault, &run->verdict);
	if (kept->is_set && run->verdict.status <= kept->verdict.status)
		return (int)run->verdict.status;
	*kept = *run;
	kept->is_set = true;
	*run = previous;
	return (int)kept->verdict.status;
}

static int run_once(struct repro_target *target, struct slice input, struct series *series,
		    struct vitro_error *err)
{
	AUTO(judged_release) struct judged_trial run = { 0 }, earlier_death = { 0 };
	int status;

	TRY(target->repro->port
		    ? service_exchange(target, input, &run.trial, &earlier_death.trial, err)
		    : trial_run(target, input, &run.trial, err));
	if (earlier_death.trial.result)
		TRY(judge(target, slice_of(""), &earlier_death, &series->earlier_death, false,
			  err));
	TRY(status = judge(target, input, &run, &series->worst, true, err));
	series->counts[status]++;
	series->total++;
	return 0;
}

int series_run(struct repro_target *target, struct slice input, struct series *series,
	       struct vitro_error *err)
{
	do
		TRY(run_once(target, input, series, err));
	while (series->total < target->repro->runs &&
	       !cancel_has_fired(command_cancel(target->command)));
	/* Without a network of its own, the other server would find the port taken. */
	if (repro_has_fix(target->repro))
		service_stop(target);
	return 0;
}

static json_t *judged_to_json(const struct judged_trial *judged)
{
	const struct verdict *verdict = &judged->verdict;
	const struct trial *trial = &judged->trial;
	const size_t shown = trial->log.size < LOG_EXCERPT ? trial->log.size : LOG_EXCERPT;

	return json_pack("{ss ss? so so so sb so so}", "status", status_name(verdict->status),
			 "reason", reason_name(verdict->reason), "message",
			 json_text(verdict->message), "sanitizer",
			 finding_to_json(&verdict->report, verdict->evidence, &verdict->candidate,
					 verdict->source),
			 "log", json_bytes(buffer_text(&trial->log), shown), "log_truncated",
			 trial->log_is_cut || shown < trial->log.size, "result",
			 trial->result ? result_to_json(trial->result) : json_null(), "fault",
			 fault_to_json(&trial->fault, trial->result));
}

static json_t *service_to_json(const struct series *series)
{
	const struct exchange *exchange = &series->worst.trial.exchange;
	AUTO_JSON json_t *service =
		json_pack("{sb sb sb sb so}", "connected", exchange->has_connected, "died",
			  exchange->has_died, "needs_earlier_inputs", series->needs_earlier_inputs,
			  "died_earlier", series->earlier_death.is_set, "earlier_death",
			  series->earlier_death.is_set ? judged_to_json(&series->earlier_death)
						       : json_null());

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

json_t *series_to_json(const struct series *series)
{
	const struct trial *trial = &series->worst.trial;
	AUTO_JSON json_t *members = judged_to_json(&series->worst);
	json_t *more = json_pack(
		"{so so so so}", "runs", runs_to_json(series), "poc", poc_to_json(&trial->stage),
		"aslr_disabled",
		trial->result ? json_boolean(result_aslr_was_off(trial->result)) : json_null(),
		"service", trial->is_exchange ? service_to_json(series) : json_null());

	return json_object_update_new(members, more) < 0 ? NULL : take_pointer(&members);
}
