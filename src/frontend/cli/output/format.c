#include "frontend/cli/output/format.h"

#include "frontend/cli/output/text.h"
#include "json/members.h"

struct quantity format_size(double bytes)
{
	return describe_size(bytes > 0 ? (uint64_t)bytes : 0);
}

struct quantity format_duration(double ms)
{
	long long seconds = (long long)(ms / 1000);
	struct quantity out;

	if (seconds < 1)
		snprintf(out.text, sizeof(out.text), "%.0fms", ms);
	else if (seconds < 60)
		snprintf(out.text, sizeof(out.text), "%.1fs", ms / 1000);
	else if (seconds < 3600)
		snprintf(out.text, sizeof(out.text), "%lldm%02llds", seconds / 60, seconds % 60);
	else
		snprintf(out.text, sizeof(out.text), "%lldh%02lldm", seconds / 3600,
			 seconds / 60 % 60);
	return out;
}

struct quantity format_number(double number)
{
	struct quantity out;

	snprintf(out.text, sizeof(out.text), "%.12g", number);
	return out;
}

struct quantity format_member(const json_t *object, const char *key,
			      struct quantity (*format)(double))
{
	const json_t *number = member(object, key);

	return json_is_number(number) ? format(json_number_value(number))
				      : (struct quantity){ "-" };
}

void format_write_argv(FILE *out, const json_t *argv)
{
	FOR_EACH (word, argv) {
		fputs(word_at > 0 ? " " : "", out);
		text_write_quoted(out, json_is_string(word) ? json_string_value(word) : "");
	}
}
