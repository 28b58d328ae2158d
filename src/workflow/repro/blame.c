#include "workflow/repro/blame.h"

#include <stdio.h>

#include "base/clock.h"
#include "sandbox/accessors/command.h"
#include "workflow/repro/parse/dedup_token.h"
#include "workflow/repro/service.h"

/* The records of a list come together, so this is how long they can be held back for. */
#define SENDING_MS 10000

struct suspects {
	struct sent_input *inputs[MAX_SENT_INPUTS];
	size_t count;
};

static void swap_series(struct series *a, struct series *b)
{
	const struct series kept = *a;

	*a = *b;
	*b = kept;
}

/* Returns 1 if the server has ended, or had to be stopped. */
static int send_input(struct repro_target *target, const struct sent_input *input, bool is_last,
		      struct series *series, struct vitro_error *err)
{
	if (cancel_has_fired(command_cancel(target->command)))
		return error_set(err, VITRO_E_CANCELLED, "cancelled");
	target->linger_ms = is_last ? target->repro->linger_ms : 0;
	TRY(series_run(target, (struct slice){ buffer_text(&input->bytes), input->bytes.size },
		       series, err));
	return !target->server || series->earlier_death.is_set;
}

/* Sends the inputs to a new server. Returns as send_input() does, with the last one's series. */
static int replay(struct repro_target *target, struct sent_input *const *inputs, size_t count,
		  struct series *last, struct vitro_error *err)
{
	int has_ended = 0;

	service_stop(target);
	for (size_t i = 0; i < count && has_ended == 0; i++) {
		series_release(last);
		*last = (struct series){ 0 };
		has_ended = send_input(target, inputs[i], i == count - 1, last, err);
	}
	service_stop(target);
	return has_ended;
}

/* Each input that ends a server by itself gets the series of that replay. */
static int find_causes(struct repro_target *target, struct sent_input *const *inputs, size_t count,
		       struct vitro_error *err)
{
	AUTO_SERIES struct series last = { 0 };
	int has_ended;

	if (count == 0)
		return 0;
	TRY(has_ended = replay(target, inputs, count, &last, err));
	if (!has_ended)
		return 0;
	if (count == 1) {
		swap_series(&inputs[0]->series, &last);
		return 0;
	}
	TRY(find_causes(target, inputs, count / 2, err));
	return find_causes(target, inputs + count / 2, count - count / 2, err);
}

static const struct judged_trial *death_in(const struct series *series)
{
	return series->earlier_death.is_set ? &series->earlier_death : &series->worst;
}

static bool is_same_end(const struct judged_trial *a, const struct judged_trial *b)
{
	return a->verdict.status == b->verdict.status && a->verdict.reason == b->verdict.reason &&
	       a->trial.exchange.has_died == b->trial.exchange.has_died &&
	       dedup_token(&a->verdict.report) == dedup_token(&b->verdict.report);
}

static bool is_explained_by(const struct judged_trial *death, struct sent_input *const *inputs,
			    size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_same_end(death, &inputs[i]->series.worst))
			return true;
	return false;
}

/* Returns 1 if the suspects crash a server together. The last one that is needed gets the crash. */
static int find_sequence(struct repro_target *target, const struct suspects *suspects,
			 const struct judged_trial *death, struct vitro_error *err)
{
	AUTO_SERIES struct series found = { 0 };
	size_t too_few = 1, enough = suspects->count + 1;

	for (size_t count = suspects->count; count > too_few; count = (too_few + enough) / 2) {
		AUTO_SERIES struct series last = { 0 };

		TRY(replay(target, suspects->inputs, count, &last, err));
		if (is_same_end(death, death_in(&last))) {
			enough = count;
			swap_series(&found, &last);
		} else {
			too_few = count;
		}
	}
	if (enough > suspects->count || found.earlier_death.is_set)
		return 0;
	found.needs_earlier_inputs = true;
	swap_series(&suspects->inputs[enough - 1]->series, &found);
	return 1;
}

/* The crash may be flaky, or that of an earlier input, so this one is neither clean nor its cause.
 */
static void mark_not_reproduced(struct series *series)
{
	struct verdict *verdict = &series->worst.verdict;

	series->counts[STATUS_INCOMPLETE] += series->counts[STATUS_CRASH];
	series->counts[STATUS_CRASH] = 0;
	verdict->status = STATUS_INCOMPLETE;
	verdict->reason = REASON_NOT_REPRODUCED;
	snprintf(verdict->message, sizeof(verdict->message),
		 "the server crashed after this input, but not when the inputs were sent again");
	if (verdict->report.tool == TOOL_NONE)
		return;
	report_release(&verdict->candidate);
	verdict->candidate = verdict->report;
	verdict->source = verdict->evidence ? verdict->evidence : "fault";
	verdict->report = (struct report){ 0 };
	verdict->evidence = NULL;
}

/* Handles an end that the last suspect does not cause by itself. `seen` is the series that had it.
 */
static int search_earlier(struct repro_target *target, const struct suspects *suspects,
			  struct series *seen, struct vitro_error *err)
{
	struct series *own = &suspects->inputs[suspects->count - 1]->series;
	const struct judged_trial *death = death_in(seen);
	int is_explained;

	TRY(find_causes(target, suspects->inputs, suspects->count - 1, err));
	is_explained = is_explained_by(death, suspects->inputs, suspects->count);
	if (!is_explained && death->verdict.status == STATUS_CRASH)
		TRY(is_explained = find_sequence(target, suspects, death, err));
	if (is_explained)
		return 0;
	if (seen->earlier_death.is_set) {
		const struct judged_trial none = own->earlier_death;

		own->earlier_death = seen->earlier_death;
		seen->earlier_death = none;
	} else if (death->verdict.status == STATUS_CRASH &&
		   own->worst.verdict.status == STATUS_CLEAN) {
		swap_series(own, seen);
		mark_not_reproduced(own);
	}
	return 0;
}

/* If the last suspect is the cause, the others were not watched for long enough: they go on a list.
 */
static int investigate(struct repro_target *target, const struct suspects *suspects,
		       struct suspects *unwatched, struct vitro_error *err)
{
	struct sent_input *last = suspects->inputs[suspects->count - 1];
	AUTO_SERIES struct series other = { 0 };

	TRY(replay(target, &last, 1, &other, err));
	if (last->series.earlier_death.is_set || !is_same_end(&last->series.worst, &other.worst)) {
		swap_series(&last->series, &other);
		return search_earlier(target, suspects, &other, err);
	}
	for (size_t i = 0; i < suspects->count - 1; i++)
		unwatched->inputs[unwatched->count++] = suspects->inputs[i];
	return 0;
}

int blame_inputs(struct repro_target *target, struct sent_input *inputs, size_t count,
		 struct vitro_error *err)
{
	const uint64_t deadline = clock_after_ms(SENDING_MS);
	struct suspects suspects = { 0 }, unwatched = { 0 };
	size_t sent = 0;

	for (bool is_last = false; !is_last;) {
		struct sent_input *input = &inputs[sent++];
		const bool has_new_server = !target->server;
		int has_ended;

		is_last = sent == count || clock_now() >= deadline;
		suspects.inputs[suspects.count++] = input;
		TRY(has_ended = send_input(target, input, is_last, &input->series, err));
		if (!has_ended)
			continue;
		if (!has_new_server || input->series.earlier_death.is_set)
			TRY(investigate(target, &suspects, &unwatched, err));
		suspects.count = 0;
	}
	TRY(find_causes(target, unwatched.inputs, unwatched.count, err));
	return (int)sent;
}
