/* Converts the events that the supervisor and the proxy recorded into the lists of a report. */
#include <string.h>

#include "sandbox/observe/event_report.h"
#include "sandbox/observe/shell_errors.h"
#include "workflow/audit/observations.h"

/* Adds one of the lists that an audit shares with the events report. */
static int copy_list(struct audit_observations *observed, const json_t *events, const char *name)
{
	json_t *rows = observations_new_list(observed, name);

	return rows ? json_array_extend(rows, json_object_get(events, name)) : -1;
}

static int note_proxy_limit(struct audit_observations *observed)
{
	const struct connections *proxied = result_connections(observed->result);

	if (proxied->omitted > 0)
		TRY(observations_add_gap(observed, TOPIC_CONTACTS, false, PROXY_GAP_FORMAT,
					 proxied->count));
	return observations_note_omitted(observed, "connections", proxied->omitted);
}

static int list_missing_programs(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "missing_programs");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->missing_count; i++) {
		const struct seen_missing *missing = &observed->seen->missing[i];
		const char *file =
			declarations_find_program(&observed->target.declarations, missing->name);

		TRY(json_array_append_new(
			rows,
			json_pack("{so so so}", "name", json_text(missing->name), "command",
				  json_integer_or_null(missing->by.command), "declared_by",
				  file ? observations_masked_text(observed, file) : json_null())));
	}
	return 0;
}

static int list_decoys(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "decoys");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->decoys.files.count; i++) {
		AUTO_JSON json_t *path =
			observations_masked_text(observed, observed->decoys.files.items[i]);
		bool was_read = false;

		for (size_t j = 0; path && j < observed->seen->decoy_count; j++)
			was_read |= strcmp(observed->seen->decoys[j].path,
					   json_string_value(path)) == 0;
		TRY(json_array_append_new(rows,
					  json_pack("{sO sb}", "path", path, "read", was_read)));
	}
	return 0;
}

static int list_samples(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "samples");

	if (!rows)
		return -1;
	for (size_t i = 0; i < observed->seen->sample_count; i++) {
		const struct seen_sample *sample = &observed->seen->samples[i];

		TRY(json_array_append_new(
			rows,
			json_pack("{so so so}", "at_ms", json_milliseconds((int64_t)sample->at_ns),
				  "memory_bytes", json_integer_or_null(sample->memory_bytes),
				  "cpu_ms", json_milliseconds(sample->cpu_ns))));
	}
	return 0;
}

/* A program counts as missing only if the command failed for want of it. */
static bool is_irrelevant(const struct audit_observations *observed, const struct seen_gap *gap)
{
	const struct audit_phase *phase = main_phase(observed);

	return strcmp(gap->reason, SHELL_SEARCH_GAP) == 0 &&
	       (phase->may_fail || vitro_result_status(phase->result) == 0);
}

static int list_gaps(struct audit_observations *observed)
{
	const struct observations *seen = observed->seen;

	for (size_t i = 0; i < seen->gap_count; i++) {
		const struct seen_gap *gap = &seen->gaps[i];

		if (is_irrelevant(observed, gap))
			continue;
		TRY(observations_add_gap(observed, gap->topic,
					 gap->topic == TOPIC_COMMANDS && gap->is_total, "%s",
					 gap->reason));
	}
	for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
		TRY(observations_note_omitted(observed,
					      topic == TOPIC_LEFTOVERS ? "leftover_processes"
								       : topic_name(topic),
					      seen->omitted[topic]));
	return 0;
}

int observe_activity(struct audit_observations *observed)
{
	static const struct observations nothing;
	AUTO_JSON json_t *events = NULL;

	observed->seen = result_observations(observed->result);
	if (!observed->seen) {
		observed->seen = &nothing;
		TRY(observations_add_gap(observed, TOPIC_COMMANDS, true,
					 "the command was not watched"));
	}
	events = event_lists_to_json(observed->result, observed->seen);
	if (!events)
		return -1;
	TRY(copy_list(observed, events, "commands"));
	TRY(list_missing_programs(observed));
	TRY(copy_list(observed, events, "connections"));
	TRY(copy_list(observed, events, "lookups"));
	TRY(note_proxy_limit(observed));
	TRY(copy_list(observed, events, "listeners"));
	TRY(copy_list(observed, events, "escapes"));
	TRY(list_decoys(observed));
	TRY(copy_list(observed, events, "leftover_processes"));
	TRY(list_samples(observed));
	return list_gaps(observed);
}
