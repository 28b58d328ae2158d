#include "frontend/mcp/tools/result_text.h"

#include <inttypes.h>
#include <string.h>

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/output.h"

enum { MAX_REFUSALS = 5 };

static double memory_mib(const struct vitro_result *result)
{
	return vitro_result_limit_value(result, VITRO_MEMORY) / MIB;
}

static void describe_exit(FILE *out, const struct vitro_result *result,
			  const struct call_timeouts *timeouts)
{
	json_auto_t *line = text_escaped_line(vitro_result_message(result));
	const char *message = line ? json_string_value(line) : "";
	const int number = vitro_result_signal(result);

	switch (vitro_result_outcome(result)) {
	case VITRO_EXITED:
		fprintf(out, "The command failed with exit code %d.\n",
			vitro_result_exit_code(result));
		break;
	case VITRO_SIGNALED:
		fprintf(out, "The command was killed by signal %d (%s)%s%s.\n", number,
			strsignal(number), *message ? ": " : "", message);
		break;
	case VITRO_TIMEOUT:
		fprintf(out, "The command timed out after %g s and was killed.%s\n",
			(double)timeouts->timeout_ms / 1000,
			timeouts->timeout_ms == timeouts->longest_ms
				? " That is the longest timeout that this server allows."
				: "");
		break;
	case VITRO_OOM:
		fprintf(out, "The command ran out of memory (OOM) and was killed. ");
		fprintf(out, "The limit is %g MiB.\n", memory_mib(result));
		break;
	case VITRO_CANCELLED:
		/* A call that the client cancels gets no answer, which leaves only this cause. */
		fputs("The command was killed because its sandbox was removed.\n", out);
		break;
	default:
		fprintf(out, "The command could not start: %s.\n", message);
	}
}

/* The shell often outlives the process that met a limit, and shows only "Killed". */
static void describe_limits(FILE *out, const struct vitro_result *result)
{
	const int64_t others = vitro_result_usage(result, VITRO_OTHER_OOM_KILLS);

	if (vitro_result_outcome(result) != VITRO_OOM &&
	    vitro_result_usage(result, VITRO_OOM_KILLS) > 0)
		fprintf(out,
			"A process %sran out of memory (OOM) and was killed. "
			"The limit is %g MiB.\n",
			others < 0 ? "in the sandbox " : "", memory_mib(result));
	if (others > 0)
		fprintf(out,
			"The sandbox ran out of memory (OOM) meanwhile, which killed %" PRId64
			" of its other processes, such as one in the background. "
			"The limit is %g MiB.\n",
			others, memory_mib(result));
	if (vitro_result_limit_reached(result, VITRO_PIDS) > 0)
		fprintf(out, "The limit of %.0f processes was reached.\n",
			vitro_result_limit_value(result, VITRO_PIDS));
	if (vitro_result_limit_reached(result, VITRO_DISK) > 0)
		fprintf(out, "The disk limit of %g MiB was reached.\n",
			vitro_result_limit_value(result, VITRO_DISK) / MIB);
}

static bool is_among(const json_t *values, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(values); i++)
		if (json_equal(json_array_get(values, i), value))
			return true;
	return false;
}

static void describe_refusals(FILE *out, const json_t *connections)
{
	json_auto_t *reported = json_array();

	for (size_t i = 0; i < json_array_size(connections); i++) {
		const char *host;
		int port, is_allowed;

		if (json_unpack(json_array_get(connections, i), "{ss si sb}", "host", &host, "port",
				&port, "allowed", &is_allowed) < 0 ||
		    is_allowed)
			continue;

		json_auto_t *endpoint = json_pack("[si]", host, port);

		if (is_among(reported, endpoint))
			continue;
		if (json_array_size(reported) == MAX_REFUSALS) {
			fputs("Connections to other places were refused too.\n", out);
			return;
		}
		fprintf(out, "The server's operator does not allow connections to %s:%d.\n", host,
			port);
		json_array_append(reported, endpoint);
	}
}

json_t *result_text(const struct vitro_result *result, json_t *report,
		    const struct call_timeouts *timeouts)
{
	const bool has_stdout = vitro_result_output_bytes(result, VITRO_STDOUT) > 0;
	const bool has_stderr = vitro_result_output_bytes(result, VITRO_STDERR) > 0;
	struct output output;
	struct text_builder builder;

	if (!output_fit(&output, result, report) || !text_builder_begin(&builder))
		return NULL;
	if (vitro_result_status(result) != 0)
		describe_exit(builder.out, result, timeouts);
	else if (*vitro_result_message(result))
		fprintf(builder.out, "The command exited with code 0; %s.\n",
			vitro_result_message(result));
	describe_limits(builder.out, result);
	describe_refusals(builder.out, json_object_get(report, "connections"));
	if (has_stdout) {
		if (ftell(builder.out) > 0)
			fputs("[stdout]\n", builder.out);
		excerpt_quote(&output.out, &builder);
	}
	if (has_stderr) {
		text_builder_end_line(&builder);
		fputs("[stderr]\n", builder.out);
		excerpt_quote(&output.err, &builder);
	}
	if (!has_stdout && !has_stderr)
		fputs("(No output)", builder.out);
	return text_builder_finish(&builder);
}
