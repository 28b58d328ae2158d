#include "account.h"

#include <inttypes.h>
#include <string.h>

#include "bounds.h"
#include "prose.h"

enum { MOST_REFUSALS = 5 };

static double memory_mib(const struct vitro_result *result)
{
	return vitro_result_limit_value(result, VITRO_MEMORY) / MIB;
}

static void tell_ending(FILE *out, const struct vitro_result *result,
			const struct allowance *allowance)
{
	const char *message = vitro_result_message(result);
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
			(double)allowance->timeout_ms / 1000,
			allowance->timeout_ms == allowance->longest_ms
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
static void tell_limits(FILE *out, const struct vitro_result *result)
{
	if (vitro_result_outcome(result) != VITRO_OOM &&
	    vitro_result_usage(result, VITRO_OOM_KILLS) > 0)
		fprintf(out,
			"A process ran out of memory (OOM) and was killed. "
			"The limit is %g MiB.\n",
			memory_mib(result));
	if (vitro_result_limit_reached(result, VITRO_PIDS) > 0)
		fprintf(out, "The limit of %.0f processes was reached.\n",
			vitro_result_limit_value(result, VITRO_PIDS));
	if (vitro_result_limit_reached(result, VITRO_DISK) > 0)
		fprintf(out, "The disk limit of %g MiB was reached.\n",
			vitro_result_limit_value(result, VITRO_DISK) / MIB);
}

static void tell_refusals(FILE *out, const json_t *connections)
{
	for (size_t i = 0, told = 0; i < json_array_size(connections) && told < MOST_REFUSALS;
	     i++) {
		const char *host;
		int port, is_allowed;

		if (json_unpack(json_array_get(connections, i), "{ss si sb}", "host", &host, "port",
				&port, "allowed", &is_allowed) < 0 ||
		    is_allowed)
			continue;
		fprintf(out, "The server's operator does not allow connections to %s:%d.\n", host,
			port);
		told++;
	}
}

static void quote(struct prose *prose, const struct vitro_result *result, enum vitro_stream stream,
		  const json_t *report)
{
	const char *key = stream == VITRO_STDOUT ? "stdout_cut_at" : "stderr_cut_at";
	const uint64_t total = vitro_result_output_bytes(result, stream);
	const size_t head = (size_t)json_integer_value(json_object_get(report, key));
	size_t size;
	const char *bytes = vitro_result_output(result, stream, &size);

	fwrite(bytes, 1, head, prose->out);
	/* Masks may be longer than the secrets that they stand for. */
	if (vitro_result_output_truncated(result, stream))
		prose_mark_cut(prose, total > size ? total - size : 0, total);
	fwrite(bytes + head, 1, size - head, prose->out);
}

json_t *account_of(const struct vitro_result *result, const json_t *report,
		   const struct allowance *allowance)
{
	const bool has_stdout = vitro_result_output_bytes(result, VITRO_STDOUT) > 0;
	const bool has_stderr = vitro_result_output_bytes(result, VITRO_STDERR) > 0;
	struct prose prose;

	if (!report || !prose_begin(&prose))
		return NULL;
	if (vitro_result_status(result) != 0)
		tell_ending(prose.out, result, allowance);
	tell_limits(prose.out, result);
	tell_refusals(prose.out, json_object_get(report, "connections"));
	if (has_stdout) {
		if (ftell(prose.out) > 0)
			fputs("[stdout]\n", prose.out);
		quote(&prose, result, VITRO_STDOUT, report);
	}
	if (has_stderr) {
		prose_end_line(&prose);
		fputs("[stderr]\n", prose.out);
		quote(&prose, result, VITRO_STDERR, report);
	}
	if (!has_stdout && !has_stderr)
		fputs("(No output)", prose.out);
	return prose_finish(&prose);
}
