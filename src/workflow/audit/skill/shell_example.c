#include "workflow/audit/skill/shell_example.h"

#include "base/text/ascii.h"
#include "base/text/slice.h"

/* Returns the size of a placeholder such as <input file> at the start of `text`, or 0. */
static size_t placeholder_size(struct slice text)
{
	const char *start = text.at;

	if (!slice_skip(&text, "<") || !slice_skip_any(&text, UPPER_CASE LOWER_CASE))
		return 0;
	slice_skip_any(&text, ALPHANUMERIC "_-./| ");
	return text.at[-1] != ' ' && slice_skip(&text, ">") ? (size_t)(text.at - start) : 0;
}

static int append_line(struct buffer *code, struct slice line)
{
	while (line.size > 0) {
		const size_t size = placeholder_size(line);

		TRY(size ? buffer_printf(code, "example") : buffer_append(code, line.at, 1));
		line = slice_between(line.at + (size ? size : 1), slice_end(line));
	}
	return buffer_append(code, "\n", 1);
}

static bool is_continued(struct slice line)
{
	return line.size > 0 && line.at[line.size - 1] == '\\';
}

int shell_example_code(const char *example, struct buffer *code)
{
	bool is_after_prompt = false;
	bool is_command = false;

	for (struct slice rest = slice_of(example); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');
		const bool has_prompt = slice_skip(&line, "$ ");

		is_after_prompt |= has_prompt;
		is_command |= has_prompt || !is_after_prompt;
		if (is_command)
			TRY(append_line(code, line));
		is_command &= is_continued(line);
	}
	return 0;
}

/* Without `command`, a syntax error in `eval` would end a POSIX shell. */
int shell_example_by_line(const char *code, struct buffer *lines)
{
	bool is_open = false;

	for (const char *at = code; *at; at++) {
		const bool ends = *at == '\n' && (at == code || at[-1] != '\\');

		if (!is_open)
			TRY(buffer_printf(lines, "command eval '"));
		if (ends || *at == '\'')
			TRY(buffer_printf(lines, ends ? "'\n" : "'\\''"));
		else
			TRY(buffer_append(lines, at, 1));
		is_open = !ends;
	}
	return is_open ? buffer_printf(lines, "'\n") : 0;
}
