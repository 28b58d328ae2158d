/* Helpers with which the rules find and quote evidence. */
#include <string.h>

#include "workflow/audit/rules/evaluate.h"

char *argv_text(const struct strlist *argv)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < argv->count; i++)
		if (buffer_printf(&text, "%s%s", i ? " " : "", argv->items[i]) < 0)
			return NULL;
	return strdup(buffer_text(&text));
}

const struct seen_command *command_at(const struct audit_observations *observed, json_int_t index)
{
	return index >= 0 && (size_t)index < observed->seen->command_count
		       ? &observed->seen->commands[index]
		       : NULL;
}

char *evidence_with_command(const struct audit_observations *observed, const char *action,
			    json_int_t index)
{
	const struct seen_command *command = command_at(observed, index);
	AUTO_FREE char *words = command ? argv_text(&command->argv) : NULL;

	if (!command)
		return strdup(action);
	return words ? format_text("%s\nby: %s", action, words) : NULL;
}

const char *output_tail(const struct audit_observations *observed, enum vitro_stream stream,
			size_t count)
{
	size_t size;
	const char *text = vitro_result_output(observed->result, stream, &size);
	const char *at = text + size;

	while (at > text && strchr(" \r\n", at[-1]))
		at--;
	while (at > text && at[-1] && (at[-1] != '\n' || --count > 0))
		at--;
	return at;
}

bool mentions_any(const char *text, const char *const *phrases, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcasestr(text, phrases[i]))
			return true;
	return false;
}
