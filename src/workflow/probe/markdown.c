/*
 * Renders report.md. All text from the target goes in code spans or blocks that it cannot escape.
 */
#include <string.h>

#include "base/text/utf8.h"
#include "markup/page.h"
#include "workflow/probe/help/text.h"
#include "workflow/probe/session.h"
#include "json/members.h"

#define MAX_ITEMS 2500
#define MAX_CHANGES 10
#define MAX_HELP_LINES 200
#define MAX_SPAN_LENGTH 400

static const char *escape_span(const char *start, const char *at)
{
	(void)start;
	return *at == '`' ? "\\x60" : NULL;
}

static void add_text(struct page *page, const char *text)
{
	char start[MAX_SPAN_LENGTH + 1];
	const size_t size = utf8_round_down(text, strnlen(text, MAX_SPAN_LENGTH));

	*(char *)mempcpy(start, text, size) = '\0';
	page_wrap(page, "", start, text[size] ? "..." : "");
}

static void add_span(struct page *page, const json_t *string)
{
	page_put(page, "`");
	add_text(page, json_string_length(string) > 0 ? json_string_value(string) : " ");
	page_put(page, "`");
}

static void add_overview(struct page *page, const json_t *report)
{
	static const char *const fields[][2] = {
		{ "status", "Status" },
		{ "message", "Cause" },
		{ "hint", "Hint" },
		{ "target_type", "Type" },
		{ "command", "Command" },
		{ "version", "Version" },
		{ "runs", "It runs" },
		{ "port", "Port" },
		{ "framework", "Framework" },
		{ "complete", "Fully explored" },
		{ "restarts", "Restarts" },
		{ "engine", "Engine" },
		{ "image", "Image" },
		{ "network", "Network" },
		{ "output_writable", "/output is writable" },
		{ "sandbox", "Sandbox" },
		{ "kept", "Kept running" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const json_t *value = json_object_get(report, fields[i][0]);

		if (!value || json_is_null(value) ||
		    (json_is_array(value) && !json_array_size(value)))
			continue;
		page_printf(page, "- %s: ", fields[i][1]);
		if (json_is_boolean(value))
			page_put(page, json_is_true(value) ? "yes" : "no");
		else if (json_is_integer(value))
			page_printf(page, "%d", (int)json_integer_value(value));
		else if (json_is_string(value))
			add_span(page, value);
		for (size_t word = 0; word < json_array_size(value); word++) {
			page_put(page, word ? " " : "");
			add_span(page, json_array_get(value, word));
		}
		page_put(page, "\n");
	}
}

static void add_name(struct page *page, const json_t *name)
{
	page_put(page, "- ");
	add_span(page, name);
}

static void add_unexplored(struct page *page, const json_t *entry)
{
	add_name(page, member(entry, "what"));
	page_put(page, ": ");
	add_span(page, member(entry, "why"));
}

/* vitro chose these words, so they need no escaping. */
static void add_words(struct page *page, const char *before, const json_t *words)
{
	FOR_EACH (word, words)
		page_printf(page, "%s%s", word_at ? ", " : before, json_string_value(word));
}

static void add_route(struct page *page, const json_t *route)
{
	add_name(page, member(route, "path"));
	add_words(page, ": ", member(route, "methods"));
	add_words(page, "; not confirmed: ", member(route, "unconfirmed"));
	add_words(page, "; found by ", member(route, "found_by"));
}

static void add_spans(struct page *page, const char *before, const json_t *names)
{
	FOR_EACH (name, names) {
		page_put(page, name_at ? ", " : before);
		add_span(page, name);
	}
}

static void add_description(struct page *page, const json_t *entry)
{
	if (!text_at(entry, "description")[0])
		return;
	page_put(page, ": ");
	add_span(page, member(entry, "description"));
}

static void add_command(struct page *page, const json_t *command)
{
	add_name(page, member(command, "command"));
	add_spans(page, ", also ", member(command, "aliases"));
	add_description(page, command);
}

static void add_flag(struct page *page, const json_t *flag)
{
	add_spans(page, "- ", member(flag, "names"));
	page_put(page, is_true_at(flag, "takes_value") ? " with a value" : "");
	if (text_at(flag, "command")[0]) {
		page_put(page, ", for ");
		add_span(page, member(flag, "command"));
	}
	add_description(page, flag);
}

static void add_endpoint(struct page *page, const json_t *endpoint)
{
	page_printf(page, "- %s ", text_at(endpoint, "method"));
	add_span(page, member(endpoint, "path"));
	if (json_is_null(member(endpoint, "status")))
		page_put(page, ": no answer");
	else
		page_printf(page, ": %d", (int)integer_at(endpoint, "status"));
	if (member(endpoint, "location")) {
		page_put(page, ", to ");
		add_span(page, member(endpoint, "location"));
	}
}

/* vitro chose the file's name, so it needs no escaping. */
static void add_observation(struct page *page, const json_t *observation)
{
	const char *file = text_at(observation, "file");

	page_printf(page, "%d. ", (int)integer_at(observation, "number"));
	add_span(page, member(observation, "summary"));
	if (file[0])
		page_printf(page, " ([%s](%s)%s)", file, file,
			    is_true_at(observation, "partial") ? ", partial" : "");
	FOR_EACH (change, member(observation, "changes")) {
		if (change_at == MAX_CHANGES) {
			page_put(page, "; and more");
			break;
		}
		page_wrap(page, "; ", text_at(change, "change"), " ");
		add_span(page, member(change, "path"));
	}
}

static void add_section(struct page *page, const char *title, const json_t *items,
			void (*add_item)(struct page *, const json_t *))
{
	const size_t count = json_array_size(items);

	if (count > 0)
		page_printf(page, "\n## %s\n\n", title);
	for (size_t i = 0; i < count && i < MAX_ITEMS; i++) {
		add_item(page, json_array_get(items, i));
		page_put(page, "\n");
	}
	if (count > MAX_ITEMS)
		page_printf(page, "\nAnd %zu more.\n", count - MAX_ITEMS);
}

static void add_crashes(struct page *page, const json_t *observations)
{
	AUTO_JSON json_t *crashes = json_array();

	FOR_EACH (observation, observations)
		if (member_equals(observation, "kind", "crash") &&
		    json_array_append(crashes, member(observation, "summary")) < 0)
			page->has_failed = true;
	add_section(page, "Crashes", crashes, add_name);
}

static void add_help(struct page *page, const struct buffer *help)
{
	AUTO_JSON json_t *valid = json_bytes(buffer_text(help), help->size);
	AUTO_STRLIST struct strlist lines = { 0 };

	if (!valid || help_split(json_string_value(valid), json_string_length(valid), &lines) < 0)
		page->has_failed = true;
	if (lines.count > 0)
		page_put(page, "\n## Help\n\n");
	/* A backtick cannot end an indented block, so it needs no escaping. */
	page->escape = NULL;
	for (size_t i = 0; i < lines.count && i < MAX_HELP_LINES; i++) {
		page_put(page, lines.items[i][0] ? "    " : "");
		add_text(page, lines.items[i]);
		page_put(page, "\n");
	}
	page->escape = escape_span;
	if (lines.count > MAX_HELP_LINES)
		page_put(page, "\nThe rest is in [cli/help.txt](cli/help.txt).\n");
}

static void add_report(struct page *page, const json_t *report, const struct buffer *help)
{
	static const char *const lists[][2] = {
		{ "environment", "Environment variables that the help or the source names" },
		{ "config_files", "Configuration files that it looked for" },
		{ "exports", "Exported names" },
		{ "external_links", "Links to other hosts, not followed" },
	};
	const json_t *observations = member(report, "observations");

	page_put(page, "# Probe report\n\n");
	add_overview(page, report);
	add_section(page, "Notes", member(report, "notes"), add_name);
	add_section(page, "Not explored", member(report, "unexplored"), add_unexplored);
	add_crashes(page, observations);
	add_section(page, "Routes", member(report, "routes"), add_route);
	add_section(page, "Endpoints", member(report, "endpoints"), add_endpoint);
	add_section(page, "Subcommands", member(report, "commands"), add_command);
	add_section(page, "Flags", member(report, "flags"), add_flag);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		add_section(page, lists[i][1], json_object_get(report, lists[i][0]), add_name);
	add_help(page, help);
	add_section(page, "Observations", observations, add_observation);
}

int markdown_render(const json_t *report, const struct buffer *help, struct buffer *text)
{
	struct page page = { .text = *text, .escape = escape_span };

	add_report(&page, report, help);
	*text = page.text;
	return page.has_failed ? -1 : 0;
}
