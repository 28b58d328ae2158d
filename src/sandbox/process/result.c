#include "sandbox/process/result.h"

#include <signal.h>

#include "base/text/utf8.h"
#include "sandbox/error_report.h"
#include "sandbox/observe/event_reader.h"

void vitro_result_free(struct vitro_result *result)
{
	if (!result)
		return;
	free(result->image);
	connections_release(&result->connections);
	strlist_release(&result->argv);
	for (size_t i = 0; i < ARRAY_SIZE(result->outputs); i++)
		buffer_release(&result->outputs[i].bytes);
	event_reader_free(result->event_reader);
	free(result->copy_error);
	free(result);
}

const char *outcome_name(uint32_t outcome)
{
	static const char *const outcomes[] = {
		"exited", "signaled", "timeout", "oom", "cancelled", "not_found", "not_executable",
	};

	return outcomes[outcome];
}

enum vitro_outcome vitro_result_outcome(const struct vitro_result *result)
{
	return (enum vitro_outcome)result->termination.outcome;
}

int vitro_result_exit_code(const struct vitro_result *result)
{
	return result->termination.outcome == VITRO_EXITED ? result->termination.exit_code : -1;
}

int vitro_result_signal(const struct vitro_result *result)
{
	return result->termination.signal;
}

int vitro_result_status(const struct vitro_result *result)
{
	switch (vitro_result_outcome(result)) {
	case VITRO_EXITED:
		return result->termination.exit_code;
	case VITRO_SIGNALED:
		return 128 + result->termination.signal;
	case VITRO_TIMEOUT:
		return 124;
	case VITRO_NOT_EXECUTABLE:
		return 126;
	case VITRO_NOT_FOUND:
		return 127;
	default:
		return 128 + SIGKILL;
	}
}

const char *vitro_result_message(const struct vitro_result *result)
{
	return result->termination.message;
}

static const struct output *output_of(const struct vitro_result *result, enum vitro_stream stream)
{
	return &result->outputs[(unsigned)stream <= VITRO_STDERR ? stream : VITRO_STDIN];
}

const char *vitro_result_output(const struct vitro_result *result, enum vitro_stream stream,
				size_t *size)
{
	if (size)
		*size = output_of(result, stream)->bytes.size;
	return buffer_text(&output_of(result, stream)->bytes);
}

uint64_t vitro_result_output_bytes(const struct vitro_result *result, enum vitro_stream stream)
{
	return output_of(result, stream)->total;
}

bool vitro_result_output_truncated(const struct vitro_result *result, enum vitro_stream stream)
{
	return output_of(result, stream)->is_truncated;
}

int64_t vitro_result_usage(const struct vitro_result *result, enum vitro_usage figure)
{
	if (figure == VITRO_OTHER_OOM_KILLS)
		return result->termination.knows_other_oom_kills &&
				       result->termination.other_oom_kills >= 0
			       ? result->termination.other_oom_kills
			       : -1;
	return (unsigned)figure < USAGE_COUNT && result->termination.usage[figure] >= 0
		       ? result->termination.usage[figure]
		       : -1;
}

double vitro_result_limit_value(const struct vitro_result *result, enum vitro_limit limit)
{
	if ((unsigned)limit >= LIMIT_COUNT)
		return -1;
	return (double)result->limits[limit].value / (limit == VITRO_CPUS ? MILLICPUS : 1);
}

const char *vitro_result_limit_enforced_by(const struct vitro_result *result,
					   enum vitro_limit limit)
{
	return enforcer_name((unsigned)limit < LIMIT_COUNT ? result->limits[limit].enforcer
							   : BY_NONE);
}

int vitro_result_limit_reached(const struct vitro_result *result, enum vitro_limit limit)
{
	if ((unsigned)limit >= LIMIT_COUNT || result->termination.reached[limit] < 0)
		return -1;
	return result->termination.reached[limit] > 0;
}

const struct vitro_error *vitro_result_copy_error(const struct vitro_result *result)
{
	return result->copy_error;
}

static json_t *limit_value(const struct limit *limits, enum vitro_limit which)
{
	json_int_t value = (json_int_t)limits[which].value;

	if (which != VITRO_CPUS)
		return json_integer(value);
	return value % MILLICPUS ? json_real((double)value / MILLICPUS)
				 : json_integer(value / MILLICPUS);
}

json_t *limits_to_json(const struct limit limits[LIMIT_COUNT], const int32_t *reached)
{
	json_t *all = json_object();

	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++) {
		json_t *one = json_pack("{so ss so*}", "value", limit_value(limits, i),
					"enforced_by", enforcer_name(limits[i].enforcer), "reached",
					!reached	 ? NULL
					: reached[i] < 0 ? json_null()
							 : json_boolean(reached[i]));

		all = json_with(all, limit_name(i), one);
	}
	return all;
}

static int set_suffixed(json_t *report, const char *name, const char *suffix, json_t *value)
{
	char key[32];

	snprintf(key, sizeof(key), "%s%s", name, suffix);
	return json_object_set_new(report, key, value);
}

int output_add_json(json_t *report, const char *name, const struct output *output)
{
	const char *bytes = buffer_text(&output->bytes);
	size_t size = output->bytes.size;

	TRY(set_suffixed(report, name, "", json_bytes(bytes, size)));
	TRY(set_suffixed(report, name, "_bytes", json_integer((json_int_t)output->total)));
	TRY(set_suffixed(report, name, "_truncated", json_boolean(output->is_truncated)));
	if (output->is_truncated)
		TRY(set_suffixed(report, name, "_cut_at",
				 json_integer((json_int_t)output->cut_at)));
	return utf8_is_valid(bytes, size)
		       ? 0
		       : set_suffixed(report, name, "_base64", json_base64(bytes, size));
}

static json_t *network_to_json(const struct vitro_result *result)
{
	const struct engine *engine = result->engine;
	const char *enforcer = result->is_network_open ? "none" : engine->network_enforcer;

	if (!engine->is_isolated || result->network > NETWORK_OUTBOUND)
		return json_pack("{ss ss}", "mode", engine->is_isolated ? "unknown" : "host",
				 "enforced_by", "none");
	if (result->network != NETWORK_OUTBOUND)
		return json_pack("{ss ss so*}", "mode", network_name(result->network),
				 "enforced_by", enforcer, "open",
				 result->is_network_open ? json_true() : NULL);
	return json_pack("{ss ss sb}", "mode", network_name(result->network), "enforced_by",
			 enforcer, "reaches_private", !engine->filters_outbound);
}

json_t *result_to_json(const struct vitro_result *result)
{
	const uint64_t omitted = result->connections.omitted;
	const struct termination *termination = &result->termination;
	AUTO_JSON json_t *report = json_pack(
		"{ss ss so sb so ss so so so}", "schema", "vitro.result/1", "engine",
		result->engine->name, "image", json_text(result->image), "isolated",
		result->engine->is_isolated, "argv", json_masked_list(&result->argv, NULL),
		"outcome", outcome_name(termination->outcome), "exit_code",
		json_integer_or_null(vitro_result_exit_code(result)), "signal",
		json_integer_or_null(termination->signal ? termination->signal : -1), "message",
		json_text(termination->message));
	AUTO_JSON json_t *rest = json_pack(
		"{s{so so so so so} so so so}", "usage", "wall_ms",
		json_milliseconds(termination->usage[VITRO_WALL_NS]), "cpu_ms",
		json_milliseconds(termination->usage[VITRO_CPU_NS]), "peak_memory_bytes",
		json_integer_or_null(termination->usage[VITRO_PEAK_MEMORY_BYTES]), "oom_kills",
		json_integer_or_null(termination->usage[VITRO_OOM_KILLS]), "other_oom_kills",
		json_integer_or_null(vitro_result_usage(result, VITRO_OTHER_OOM_KILLS)), "limits",
		limits_to_json(result->limits, termination->reached), "network",
		network_to_json(result), "connections", connections_to_json(&result->connections));

	if (omitted)
		rest = json_with(rest, "connections_omitted", json_integer((json_int_t)omitted));
	if (output_add_json(report, "stdout", &result->outputs[VITRO_STDOUT]) < 0 ||
	    output_add_json(report, "stderr", &result->outputs[VITRO_STDERR]) < 0 ||
	    json_object_update(report, rest) < 0 ||
	    (result->copy_error &&
	     json_object_set_new(report, "copy_error", error_to_json(result->copy_error)) < 0))
		return NULL;
	return take_pointer(&report);
}

char *vitro_result_to_json(const struct vitro_result *result)
{
	return json_line(result_to_json(result));
}
