#include "workflow/agent/first_run.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/slice.h"
#include "fs/path.h"
#include "json/io.h"
#include "json/members.h"

/* The escapes of a JSON string are also those of TOML and YAML. */
static int append_escaped(struct buffer *text, const char *value)
{
	AUTO_JSON json_t *string = json_text(value);
	AUTO_FREE char *quoted = json_write(string, JSON_ENCODE_ANY);

	return quoted ? buffer_append(text, quoted + 1, strlen(quoted) - 2) : -1;
}

/* As in bash, ${NAME: -N} is the last N bytes of the value. */
static int expand(struct slice rest, const struct strlist *variables, struct buffer *text)
{
	while (rest.size > 0) {
		const struct slice plain = slice_before(rest, "${");
		AUTO_FREE char *name = NULL;
		int64_t last = INT64_MAX;
		struct slice after;
		const char *value;

		TRY(buffer_append(text, plain.at, plain.size));
		if (!slice_skip_past(&rest, "${"))
			break;
		after = rest;
		slice_skip_any(&after, ALPHANUMERIC "_");
		if (!(name = strndup(rest.at, rest.size - after.size)))
			return -1;
		if ((slice_skip(&after, ": -") && !slice_skip_number(&after, &last)) ||
		    !slice_skip(&after, "}")) {
			TRY(buffer_printf(text, "${"));
			continue;
		}
		if ((value = env_get(variables, name)))
			TRY(append_escaped(text, (uint64_t)last < strlen(value)
							 ? value + strlen(value) - last
							 : value));
		rest = after;
	}
	return buffer_printf(text, "\n");
}

static int render(const json_t *content, const struct strlist *variables, struct buffer *text)
{
	AUTO_FREE char *json = NULL;

	if (json_is_object(content))
		return (json = json_write(content, JSON_INDENT(2)))
			       ? expand(slice_of(json), variables, text)
			       : -1;
	FOR_EACH (line, content)
		TRY(expand(slice_of(json_string_value(line)), variables, text));
	return 0;
}

int first_run_write(const json_t *profile, const struct vitro_sandbox *sandbox, const char *home,
		    const struct strlist *variables, struct vitro_error *err)
{
	const char *name;
	json_t *content;

	json_object_foreach (member(profile, "files"), name, content) {
		AUTO_FREE char *path = path_clean(home, name);
		AUTO_BUFFER struct buffer text = { 0 };
		AUTO_FREE char *old = NULL;
		int status;

		if (!path || render(content, variables, &text) < 0)
			return error_no_memory(err);
		status = vitro_sandbox_read_file(sandbox, path, 0, &old, NULL, err);
		if (status == VITRO_E_NO_SUCH_PATH)
			status = vitro_sandbox_write_file(sandbox, path, buffer_text(&text),
							  text.size, err);
		if (status < 0 && status != VITRO_E_TOO_LARGE)
			return status;
	}
	return 0;
}
