#include "sandbox/observe/shell_errors.h"

#include <stdbool.h>
#include <string.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"

#define MAX_LINE 1024

/*
 * Splits off and returns the text after the last ": ". If there is none, returns the whole line and
 * sets `*line` to NULL.
 */
static const char *take_last_field(char **line)
{
	char *start = *line;

	for (char *at = start ? start + strlen(start) : NULL; at && at > start; at--)
		if (at[-1] == ':' && at[0] == ' ') {
			at[-1] = '\0';
			return at + 1;
		}
	*line = NULL;
	return start ? start : "";
}

/* A shell prefixes the program's name with a line number, its own name or a builtin's name. */
static bool is_shell_prefix(const char *field)
{
	static const char *const shells[] = { "sh", "bash", "dash", "ash", "ksh", "exec", "eval" };
	const char *number = starts_with(field, "line ") ? field + strlen("line ") : field;

	return MATCHES_ANY(path_last_name(field), shells) ||
	       (number[0] && !number[strspn(number, "0123456789")]);
}

static const char *missing_program_in(char *line)
{
	const char *last = take_last_field(&line);
	const char *before = take_last_field(&line);

	if (line && strcmp(before, "command not found") == 0)
		return last;
	if (strcmp(last, "not found") != 0 && strcmp(last, "command not found") != 0)
		return NULL;
	return is_shell_prefix(take_last_field(&line)) ? before : NULL;
}

int find_shell_errors(const struct buffer *output, int (*found)(void *context, const char *name),
		      void *context)
{
	const char *text = buffer_text(output);

	for (size_t at = 0, size; at < output->size; at += size + 1) {
		char line[MAX_LINE];
		const char *name;

		size = strcspn(text + at, "\r\n");
		if (size >= sizeof(line))
			continue;
		memcpy(line, text + at, size);
		line[size] = '\0';
		name = missing_program_in(line);
		/*
		 * The shell execs a name with a slash directly, and that attempt is observed
		 * anyway.
		 */
		if (name && name[0] && !strpbrk(name, " /"))
			TRY(found(context, name));
	}
	return 0;
}
