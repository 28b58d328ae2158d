#include "frontend/cli/output/report.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"

void report_print_json(const char *json)
{
	if (isatty(STDOUT_FILENO))
		text_write_json(stdout, json);
	else
		fputs(json, stdout);
	putchar('\n');
}

int report_streamed(int code)
{
	struct pollfd out = { .fd = STDOUT_FILENO };

	if (code == VITRO_E_IO && poll(&out, 1, 0) > 0 && (out.revents & POLLERR))
		raise(SIGPIPE);
	return code;
}

json_t *report_parse(const char *json, struct vitro_error *err)
{
	json_error_t problem;
	json_t *report = json_loads(json, JSON_ALLOW_NUL, &problem);

	if (!report)
		error_describe(err, VITRO_E_IO, 0, "cannot read the library's report: %s",
			       problem.text);
	return report;
}

void report_print_hint(const json_t *object)
{
	if (*text_at(object, "hint"))
		print_hint("%s", text_at(object, "hint"));
}

int report_print(const struct invocation *call, char *json, report_renderer *render,
		 struct vitro_error *err)
{
	AUTO_FREE char *text = json;
	AUTO_JSON json_t *report = NULL;

	if (invocation_has(call, FLAG_JSON)) {
		report_print_json(text);
		return 0;
	}
	report = report_parse(text, err);
	return report ? render(report, err) : VITRO_E_IO;
}

int report_error(const struct invocation *call, const struct vitro_error *err)
{
	AUTO_FREE char *json = vitro_error_to_json(err);

	/* Keeps the error after what was printed before it, where the streams share a file. */
	fflush(stdout);
	print_error(err);
	if (json && call->result_file && output_file_commit_line(call->result_file, json, NULL) < 0)
		print_message("cannot write this error to the --result file");
	if (json && invocation_has(call, FLAG_JSON))
		report_print_json(json);
	return STATUS_FAILED;
}
