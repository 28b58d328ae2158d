#include "audit_output.h"

#include <string.h>

#include "message.h"
#include "report.h"
#include "text.h"

int audit_check_format(const char *path, struct vitro_error *err)
{
	const char *extension = strrchr(path, '.');

	if (extension && strcmp(extension, ".json") == 0)
		return 0;
	return fail(err, VITRO_E_USAGE, "end its name with .json", "cannot tell the format of %s",
		    path);
}

int audit_render(const json_t *reports, const char *path, char **text, struct vitro_error *err)
{
	const size_t style = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
	size_t size;
	FILE *out = open_memstream(text, &size);

	(void)path;
	if (!out)
		return fail_memory(err);
	for (size_t i = 0; i < json_array_size(reports); i++) {
		fputs(i ? "\n" : "", out);
		json_dumpf(json_array_get(reports, i), out, style);
	}
	return fclose(out) == 0 ? 0 : fail_memory(err);
}

void audit_summarise(const json_t *reports)
{
	for (size_t i = 0; i < json_array_size(reports); i++) {
		const json_t *report = json_array_get(reports, i);
		const json_t *findings = json_object_get(report, "findings");

		printf("%s: ", report_text(report, "verdict"));
		text_write(stdout, report_text(json_object_get(report, "result"), "image"));
		putchar('\n');
		for (size_t j = 0; j < json_array_size(findings); j++) {
			const json_t *finding = json_array_get(findings, j);

			printf("  %s %s: ", report_text(finding, "severity"),
			       report_text(finding, "rule"));
			text_write(stdout, report_text(finding, "message"));
			putchar('\n');
		}
	}
}
