/* Finds the error and warning lines in a command's output. */
#include <regex.h>
#include <string.h>

#include "base/text/ansi_escape.h"
#include "workflow/audit/observations.h"

#define MAX_LINES 200U
#define MAX_LINE_LENGTH 500U

/* The word must be used as a label, so that "0 errors", -Werror and libgpg-error0 do not match. */
#define LABEL(words, capitals)                                                         \
	"(^|[] \t(])(" words ")(\\[[^]]*\\])?[:!]|\\[ ?(" words "|" capitals ") ?\\]|" \
	"(^|[] \t:|])(" capitals ")($|[ \t:!])|^npm (" words ") "

static const struct level {
	const char *name;
	const char *pattern;
} levels[] = {
	{ "warning", LABEL("[Ww]arn(ing)?", "WARN(ING)?") "|[a-z]Warning: |^W: |^warning " },
	{ "error",
	  LABEL("[Ee]rror|[Ff]atal|panic",
		"ERR(OR)?|FATAL") "|[a-zSO](Error|Exception): |"
				  "^E: |^curl: \\([0-9]+\\)|: (command )?not found$|: Permission denied|"
				  ": No such file or directory|: Operation not permitted|Segmentation fault" },
};

struct filter {
	regex_t patterns[ARRAY_SIZE(levels)];
	size_t compiled;
	json_t *rows;
	uint64_t omitted;
	bool is_truncated;
};

static void filter_release(struct filter *filter)
{
	while (filter->compiled > 0)
		regfree(&filter->patterns[--filter->compiled]);
}

/* Copies the start of the line at `at` without its colours, and returns the next line. */
static const char *copy_line(const char *at, const char *end, char line[MAX_LINE_LENGTH + 1])
{
	size_t size = 0;

	for (; at < end && *at != '\n' && *at != '\r'; at++) {
		const size_t skipped = ansi_escape_length(at, (size_t)(end - at));

		if (skipped)
			at += skipped - 1;
		else if (*at && size < MAX_LINE_LENGTH)
			line[size++] = *at;
	}
	line[size] = '\0';
	return at + 1;
}

static int filter_stream(struct filter *filter, const struct audit_observations *observed,
			 const struct vitro_result *result, enum vitro_stream stream)
{
	size_t size;
	const char *at = vitro_result_output(result, stream, &size);
	const char *const end = at + size;
	char line[MAX_LINE_LENGTH + 1];

	while (at < end) {
		size_t level = 0;

		at = copy_line(at, end, line);
		errno = 0;
		while (level < ARRAY_SIZE(levels) &&
		       regexec(&filter->patterns[level], line, 0, NULL, 0) != 0)
			level++;
		/* glibc's regexec() says "no match" when it runs out of memory. */
		if (errno == ENOMEM)
			return -1;
		if (level == ARRAY_SIZE(levels))
			continue;
		if (json_array_size(filter->rows) == MAX_LINES) {
			filter->omitted++;
			continue;
		}
		/* Masked again, since a colour code may have split a secret. */
		TRY(json_array_append_new(filter->rows,
					  json_pack("{ss ss so}", "stream",
						    stream == VITRO_STDOUT ? "stdout" : "stderr",
						    "level", levels[level].name, "text",
						    observations_masked_text(observed, line))));
	}
	return 0;
}

static int filter_result(struct filter *filter, const struct audit_observations *observed,
			 const struct vitro_result *result)
{
	if (vitro_result_output_bytes(result, VITRO_STDOUT) == 0 &&
	    vitro_result_output_bytes(result, VITRO_STDERR) == 0)
		return 0;
	for (; filter->compiled < ARRAY_SIZE(levels); filter->compiled++)
		if (regcomp(&filter->patterns[filter->compiled], levels[filter->compiled].pattern,
			    REG_EXTENDED | REG_NOSUB) != 0)
			return -1;
	filter->is_truncated |= vitro_result_output_truncated(result, VITRO_STDOUT) ||
				vitro_result_output_truncated(result, VITRO_STDERR);
	TRY(filter_stream(filter, observed, result, VITRO_STDERR));
	return filter_stream(filter, observed, result, VITRO_STDOUT);
}

int observe_output(struct audit_observations *observed)
{
	AUTO(filter_release)
	struct filter filter = { .rows = observations_new_list(observed, "output_lines") };

	if (!filter.rows)
		return -1;
	for (size_t i = 0; i < observed->phase_count; i++)
		if (!observed->phases[i].may_fail)
			TRY(filter_result(&filter, observed, observed->phases[i].result));
	if (filter.is_truncated)
		TRY(observations_add_gap(
			observed, COVERAGE_OUTPUT, false,
			"the middle of the output was cut; --max-output keeps more"));
	if (filter.omitted > 0)
		TRY(observations_add_gap(observed, COVERAGE_OUTPUT, false,
					 "only the first %u error and warning lines were checked",
					 MAX_LINES));
	return observations_note_omitted(observed, "output_lines", filter.omitted);
}
