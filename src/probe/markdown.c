/* report.md. Whatever came from the target is in code spans or blocks, which it cannot leave. */
#include <string.h>

#include "probe/help_text.h"
#include "probe/inquiry.h"

#define MOST_ITEMS 2500
#define MOST_HELP_LINES 200
#define LONGEST_SPAN 400

/* The length of a character that a terminal or a viewer would obey, or 0. `at` is valid UTF-8. */
static size_t measure_control(const unsigned char *at)
{
	if (at[0] < ' ' || at[0] == 0x7f)
		return 1;
	if ((at[0] == 0xc2 && at[1] < 0xa0) || (at[0] == 0xd8 && at[1] == 0x9c))
		return 2;
	/* Marks, embeddings and isolates of direction, and line separators. */
	if (at[0] == 0xe2 && at[1] == 0x80)
		return at[2] == 0x8e || at[2] == 0x8f || (at[2] >= 0xa8 && at[2] <= 0xae) ? 3 : 0;
	return at[0] == 0xe2 && at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9 ? 3 : 0;
}

static int add_text(struct buffer *page, const char *text, const char *also_escaped)
{
	const unsigned char *start = (const unsigned char *)text;

	for (const unsigned char *at = start; *at;) {
		size_t length = strchr(also_escaped, *at) ? 1 : measure_control(at);

		if (at - start >= LONGEST_SPAN && (*at & 0xc0) != 0x80)
			return buffer_printf(page, "...");
		if (length == 0)
			TRY(buffer_append(page, at++, 1));
		for (; length > 0; length--)
			TRY(buffer_printf(page, "\\x%02x", *at++));
	}
	return 0;
}

static int add_span(struct buffer *page, const json_t *string)
{
	const char *text = json_string_value(string);

	TRY(buffer_printf(page, "`"));
	TRY(add_text(page, text && text[0] ? text : " ", "`"));
	return buffer_printf(page, "`");
}

static int add_facts(struct buffer *page, const json_t *report)
{
	static const char *const facts[][2] = {
		{ "status", "Status" },
		{ "message", "Cause" },
		{ "hint", "Hint" },
		{ "target_type", "Type" },
		{ "command", "Command" },
		{ "version", "Version" },
		{ "runs", "It runs" },
		{ "port", "Port" },
		{ "complete", "Fully explored" },
		{ "restarts", "Restarts" },
		{ "engine", "Engine" },
		{ "image", "Image" },
		{ "network", "Network" },
		{ "output_writable", "/output is writable" },
		{ "sandbox", "Sandbox" },
		{ "kept", "Kept running" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		const json_t *value = json_object_get(report, facts[i][0]);

		if (!value || json_is_null(value) ||
		    (json_is_array(value) && !json_array_size(value)))
			continue;
		TRY(buffer_printf(page, "- %s: ", facts[i][1]));
		if (json_is_boolean(value))
			TRY(buffer_printf(page, "%s", json_is_true(value) ? "yes" : "no"));
		else if (json_is_integer(value))
			TRY(buffer_printf(page, "%d", (int)json_integer_value(value)));
		else if (json_is_string(value))
			TRY(add_span(page, value));
		for (size_t word = 0; word < json_array_size(value); word++) {
			TRY(buffer_printf(page, "%s", word ? " " : ""));
			TRY(add_span(page, json_array_get(value, word)));
		}
		TRY(buffer_printf(page, "\n"));
	}
	return 0;
}

static int add_name(struct buffer *page, const json_t *name)
{
	TRY(buffer_printf(page, "- "));
	return add_span(page, name);
}

static int add_endpoint(struct buffer *page, const json_t *endpoint)
{
	const json_t *status = json_object_get(endpoint, "status");

	TRY(add_name(page, json_object_get(endpoint, "path")));
	TRY(json_is_null(status) ? buffer_printf(page, ": no answer")
				 : buffer_printf(page, ": %d", (int)json_integer_value(status)));
	if (!json_object_get(endpoint, "location"))
		return 0;
	TRY(buffer_printf(page, ", to "));
	return add_span(page, json_object_get(endpoint, "location"));
}

/* The file's name is vitro's own. */
static int add_observation(struct buffer *page, const json_t *observation)
{
	const char *file = json_string_value(json_object_get(observation, "file"));
	const json_t *changes = json_object_get(observation, "changes");

	TRY(buffer_printf(page, "%d. ",
			  (int)json_integer_value(json_object_get(observation, "number"))));
	TRY(add_span(page, json_object_get(observation, "summary")));
	if (file)
		TRY(buffer_printf(
			page, " ([%s](%s)%s)", file, file,
			json_is_true(json_object_get(observation, "partial")) ? ", partial" : ""));
	for (size_t i = 0; i < json_array_size(changes) && i < 10; i++) {
		const json_t *change = json_array_get(changes, i);

		TRY(buffer_printf(page, "; %s ",
				  json_string_value(json_object_get(change, "change"))));
		TRY(add_span(page, json_object_get(change, "path")));
	}
	return json_array_size(changes) > 10 ? buffer_printf(page, "; and more") : 0;
}

static int add_section(struct buffer *page, const char *title, const json_t *items,
		       int (*add_item)(struct buffer *, const json_t *))
{
	const size_t count = json_array_size(items);

	if (count > 0)
		TRY(buffer_printf(page, "\n## %s\n\n", title));
	for (size_t i = 0; i < count && i < MOST_ITEMS; i++) {
		TRY(add_item(page, json_array_get(items, i)));
		TRY(buffer_printf(page, "\n"));
	}
	return count > MOST_ITEMS ? buffer_printf(page, "\nAnd %zu more.\n", count - MOST_ITEMS)
				  : 0;
}

static int add_crashes(struct buffer *page, const json_t *observations)
{
	AUTO_JSON json_t *crashes = json_array();
	const json_t *observation;
	size_t index;

	json_array_foreach(
		observations, index,
		observation) if (strcmp(json_string_value(json_object_get(observation, "kind")),
					"crash") == 0)
		TRY(json_array_append(crashes, json_object_get(observation, "summary")));
	return add_section(page, "Crashes", crashes, add_name);
}

static int add_help(struct buffer *page, const struct buffer *help)
{
	AUTO_JSON json_t *valid = json_bytes(buffer_text(help), help->size);
	AUTO_STRLIST struct strlist lines = { 0 };

	TRY(valid ? help_split(json_string_value(valid), json_string_length(valid), &lines) : -1);
	if (lines.count > 0)
		TRY(buffer_printf(page, "\n## Help\n\n"));
	for (size_t i = 0; i < lines.count && i < MOST_HELP_LINES; i++) {
		TRY(buffer_printf(page, "%s", lines.items[i][0] ? "    " : ""));
		TRY(add_text(page, lines.items[i], ""));
		TRY(buffer_printf(page, "\n"));
	}
	return lines.count > MOST_HELP_LINES
		       ? buffer_printf(page, "\nThe rest is in [cli/help.txt](cli/help.txt).\n")
		       : 0;
}

int markdown_render(const json_t *report, const struct buffer *help, struct buffer *page)
{
	static const char *const lists[][2] = {
		{ "subcommands", "Subcommands" },
		{ "environment", "Environment variables that the help names" },
		{ "config_files", "Configuration files that it looked for" },
		{ "exports", "Exported names" },
		{ "external_links", "Links to other hosts, not followed" },
	};
	const json_t *observations = json_object_get(report, "observations");

	TRY(buffer_printf(page, "# Probe report\n\n"));
	TRY(add_facts(page, report));
	TRY(add_section(page, "Notes", json_object_get(report, "notes"), add_name));
	TRY(add_crashes(page, observations));
	TRY(add_section(page, "Endpoints", json_object_get(report, "endpoints"), add_endpoint));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		TRY(add_section(page, lists[i][1], json_object_get(report, lists[i][0]), add_name));
	TRY(add_help(page, help));
	return add_section(page, "Observations", observations, add_observation);
}
