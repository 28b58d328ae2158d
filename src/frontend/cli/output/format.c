#include "frontend/cli/output/format.h"

#include "frontend/cli/output/text.h"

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
	const json_t *member = json_object_get(object, key);

	return json_is_number(member) ? format(json_number_value(member))
				      : (struct quantity){ "-" };
}

void format_write_argv(FILE *out, const json_t *argv)
{
	for (size_t i = 0; i < json_array_size(argv); i++) {
		const char *word = json_string_value(json_array_get(argv, i));

		if (i > 0)
			fputc(' ', out);
		text_write_quoted(out, word ? word : "");
	}
}
