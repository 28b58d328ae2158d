#include "frontend/mcp/tools/result_text.h"

#include <inttypes.h>
#include <string.h>

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/output.h"
#include "json/members.h"
#include "json/text.h"

enum { MAX_REFUSALS = 5 };

static double memory_mib(const struct vitro_result *result)
{
	return vitro_result_limit_value(result, VITRO_MEMORY) / MIB;
}

static void describe_exit(struct page *page, const struct vitro_result *result,
			  const struct call_timeouts *timeouts)
{
	json_auto_t *line = text_escaped_line(vitro_result_message(result));
	const char *message = line ? json_string_value(line) : "";
	const int number = vitro_result_signal(result);

	switch (vitro_result_outcome(result)) {
	case VITRO_EXITED:
		page_printf(page, "The command failed with exit code %d.\n",
			    vitro_result_exit_code(result));
		break;
	case VITRO_SIGNALED:
		page_printf(page, "The command was killed by signal %d (%s)%s%s.\n", number,
			    strsignal(number), *message ? ": " : "", message);
		break;
	case VITRO_TIMEOUT:
		page_printf(page, "The command timed out after %g s and was killed.%s\n",
			    (double)timeouts->timeout_ms / 1000,
			    timeouts->timeout_ms == timeouts->longest_ms
				    ? " That is the longest timeout that this server allows."
				    : "");
		break;
	case VITRO_OOM:
		page_printf(page, "The command ran out of memory (OOM) and was killed. ");
		page_printf(page, "The limit is %g MiB.\n", memory_mib(result));
		break;
	case VITRO_CANCELLED:
		/* A call that the client cancels gets no answer, which leaves only this cause. */
		page_put(page, "The command was killed because its sandbox was removed.\n");
		break;
	default:
		page_printf(page, "The command could not start: %s.\n", message);
	}
}

/* The shell often outlives the process that met a limit, and shows only "Killed". */
static void describe_limits(struct page *page, const struct vitro_result *result)
{
	const int64_t others = vitro_result_usage(result, VITRO_OTHER_OOM_KILLS);

	if (vitro_result_outcome(result) != VITRO_OOM &&
	    vitro_result_usage(result, VITRO_OOM_KILLS) > 0)
		page_printf(page,
			    "A process %sran out of memory (OOM) and was killed. "
			    "The limit is %g MiB.\n",
			    others < 0 ? "in the sandbox " : "", memory_mib(result));
	if (others > 0)
		page_printf(page,
			    "The sandbox ran out of memory (OOM) meanwhile, which killed %" PRId64
			    " of its other processes, such as one in the background. "
			    "The limit is %g MiB.\n",
			    others, memory_mib(result));
	if (vitro_result_limit_reached(result, VITRO_PIDS) > 0)
		page_printf(page, "The limit of %.0f processes was reached.\n",
			    vitro_result_limit_value(result, VITRO_PIDS));
	if (vitro_result_limit_reached(result, VITRO_DISK) > 0)
		page_printf(page, "The disk limit of %g MiB was reached.\n",
			    vitro_result_limit_value(result, VITRO_DISK) / MIB);
}

static void describe_refusals(struct page *page, const json_t *connections)
{
	AUTO_STRLIST struct strlist places = { 0 };

	FOR_EACH (connection, connections) {
		const char *host = text_at(connection, "host");
		const json_int_t port = integer_at(connection, "port");
		/* A refused look-up has no port. */
		AUTO_FREE char *place = port ? format_text("%s:%lld", host, port) : strdup(host);

		if (!place || is_true_at(connection, "allowed") || strlist_has(&places, place))
			continue;
		if (places.count == MAX_REFUSALS) {
			page_put(page, "Connections to other places were refused too.\n");
			return;
		}
		page_printf(page, "The server's operator does not allow connections to %s.\n",
			    place);
		page->has_failed |= strlist_add(&places, place) < 0;
	}
}

json_t *result_text(const struct vitro_result *result, json_t *report,
		    const struct call_timeouts *timeouts)
{
	const bool has_stdout = vitro_result_output_bytes(result, VITRO_STDOUT) > 0;
	const bool has_stderr = vitro_result_output_bytes(result, VITRO_STDERR) > 0;
	struct output output;
	struct page page = { 0 };

	if (!output_fit(&output, result, report))
		return NULL;
	if (vitro_result_status(result) != 0)
		describe_exit(&page, result, timeouts);
	else if (*vitro_result_message(result))
		page_printf(&page, "The command exited with code 0; %s.\n",
			    vitro_result_message(result));
	describe_limits(&page, result);
	describe_refusals(&page, member(report, "connections"));
	if (has_stdout) {
		if (page.text.size > 0)
			page_put(&page, "[stdout]\n");
		excerpt_quote(&output.out, &page);
	}
	if (has_stderr) {
		text_end_line(&page);
		page_put(&page, "[stderr]\n");
		excerpt_quote(&output.err, &page);
	}
	if (!has_stdout && !has_stderr)
		page_put(&page, "(No output)");
	return text_finish(&page);
}
