#include "workflow/repro/summary.h"

#include <stdio.h>
#include <string.h>

#include "json/members.h"

void repro_summary_release(struct repro_summary *summary)
{
	json_decref(summary->groups);
}

static json_t *signal_of(const json_t *record)
{
	json_t *signal = member(record, "fault.signal");

	return signal ? signal : member(record, "result.signal");
}

/* `found` is a report or its cause. */
static json_t *describe_site(const json_t *found)
{
	const json_t *index = member(found, "crash_frame");
	const json_t *frames = json_is_integer(index) ? member(found, "frames") : NULL;

	return json_pack("{sO? sO? sO?}", "bug_class", member(found, "bug_class"), "crash_site",
			 member(found, "crash_site"), "frame",
			 json_array_get(frames, (size_t)json_integer_value(index)));
}

static json_t *new_group(const json_t *record)
{
	const json_t *found = member(record, "sanitizer");
	const json_t *cause = member(found, "cause");
	AUTO_JSON json_t *group = json_pack(
		"{si sO? sO? sO? so}", "count", 0, "dedup_token", member(found, "dedup_token"),
		"tool", member(found, "tool"), "signal", signal_of(record), "cause",
		json_is_object(cause) ? describe_site(cause) : json_null());

	return json_object_update_new(group, describe_site(found)) < 0 ? NULL
								       : take_pointer(&group);
}

/* Ties are broken by name, so that the result does not depend on the order in which jobs end. */
static bool is_smaller(const json_t *record, const json_t *than)
{
	const json_int_t size = integer_at(record, "input_bytes");

	if (!than || size != integer_at(than, "input_bytes"))
		return !than || size < integer_at(than, "input_bytes");
	return strcmp(text_at(record, "input"), text_at(than, "input")) < 0;
}

/* Crashes with no token are listed by their signal and class, and may be any number of bugs. */
static int add_crash(struct repro_summary *summary, const json_t *record)
{
	const char *token = text_at(record, "sanitizer.dedup_token");
	char kind[160];
	json_t *group;

	snprintf(kind, sizeof(kind), "signal %lld %s", json_integer_value(signal_of(record)),
		 text_at(record, "sanitizer.bug_class"));
	summary->ungrouped += !token[0];
	token = token[0] ? token : kind;
	if (!summary->groups && !(summary->groups = json_object()))
		return -1;
	if (!json_object_get(summary->groups, token))
		TRY(json_object_set_new(summary->groups, token, new_group(record)));
	group = json_object_get(summary->groups, token);
	TRY(json_integer_set(member(group, "count"), integer_at(group, "count") + 1));
	if (!is_smaller(record, member(group, "smallest")))
		return 0;
	return json_object_set_new(group, "smallest",
				   json_pack("{sO? sO* sO?}", "input", member(record, "input"),
					     "input_base64", member(record, "input_base64"),
					     "input_bytes", member(record, "input_bytes")));
}

static bool is_unmet(const json_t *record)
{
	FOR_EACH (expectation, member(record, "expectations"))
		if (!is_true_at(expectation, "met"))
			return true;
	return json_is_false(member(record, "fix_confirmed"));
}

int repro_summary_add(struct repro_summary *summary, const json_t *record)
{
	const char *status = text_at(record, "status");

	summary->inputs++;
	summary->unmet += is_unmet(record);
	summary->late_deaths += is_true_at(record, "service.died_earlier");
	summary->not_started += member_equals(record, "reason", "not_started") ||
				member_equals(record, "fixed.reason", "not_started");
	if (strcmp(status, "crash") == 0) {
		summary->crash++;
		return add_crash(summary, record);
	}
	if (strcmp(status, "clean") == 0)
		summary->clean++;
	else if (strcmp(status, "incomplete") == 0)
		summary->incomplete++;
	else
		summary->errors++;
	return 0;
}

static int compare_groups(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	const json_int_t more = integer_at(b, "count") - integer_at(a, "count");

	if (more != 0)
		return more > 0 ? 1 : -1;
	return is_smaller(member(b, "smallest"), member(a, "smallest")) -
	       is_smaller(member(a, "smallest"), member(b, "smallest"));
}

static json_t *sort_by_count(json_t *groups)
{
	AUTO_FREE json_t **sorted = calloc(json_object_size(groups) + 1, sizeof(json_t *));
	AUTO_JSON json_t *list = json_array();
	size_t count = 0;

	if (!sorted)
		return NULL;
	for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
		sorted[count++] = json_object_iter_value(at);
	qsort(sorted, count, sizeof(json_t *), compare_groups);
	for (size_t i = 0; i < count; i++)
		if (json_array_append(list, sorted[i]) < 0)
			return NULL;
	return take_pointer(&list);
}

json_t *repro_summary_to_json(const struct repro_summary *summary)
{
	return json_pack("{ss sI sI sI sI sI sI sI sI sI so}", "schema", "vitro.repro-summary/1",
			 "inputs", summary->inputs, "crash", summary->crash, "clean",
			 summary->clean, "incomplete", summary->incomplete, "errors",
			 summary->errors, "not_started", summary->not_started, "unmet",
			 summary->unmet, "late_deaths", summary->late_deaths, "ungrouped",
			 summary->ungrouped, "groups", sort_by_count(summary->groups));
}
