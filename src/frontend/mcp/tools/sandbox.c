/* The create_sandbox, list_changes and remove_sandbox tools. */
#include "base/error.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/text.h"
#include "frontend/mcp/tools/tools.h"
#include "json/members.h"

int tool_create_sandbox(struct tool_call *call, struct vitro_error *err)
{
	json_auto_t *name = NULL;

	TRY(sandbox_table_add(call->sandboxes, call->config, &name, err));

	json_t *text =
		json_sprintf("Created the sandbox %s. Pass that as `sandbox` to other tools.",
			     json_string_value(name));

	/* If the client never learns the name, nobody could remove it. */
	if (!call_answer(call, text_content(text), json_pack("{sO}", "sandbox", name), false))
		return sandbox_table_remove(call->sandboxes, json_string_value(name), err);
	return 0;
}

int tool_remove_sandbox(struct tool_call *call, struct vitro_error *err)
{
	const char *name = call_text(call, "sandbox");

	TRY(sandbox_table_remove(call->sandboxes, name, err));
	call_answer(call, text_content(json_sprintf("Removed the sandbox %s.", name)),
		    json_pack("{ss}", "sandbox", name), false);
	return 0;
}

static json_t *describe_changes(const json_t *changes, size_t total)
{
	struct page page = { 0 };

	FOR_EACH (change, changes) {
		page_printf(&page, "%s %s ", text_at(change, "change"), text_at(change, "type"));
		page_wrap(&page, "", text_at(change, "path"), "\n");
	}
	if (total == 0)
		page_put(&page, "(No changes)");
	else if (total > json_array_size(changes))
		page_printf(&page, "[... %zu more changes were cut here ...]\n",
			    total - json_array_size(changes));
	return text_finish(&page);
}

/* Escaping can make a path five times as long, so both forms are measured. */
static size_t count_fitting(const json_t *changes)
{
	size_t count = 0, size = 0, text_size = 0;

	for (; count < json_array_size(changes) && count < MAX_CHANGES; count++) {
		const json_t *change = json_array_get(changes, count);
		json_auto_t *path = text_escaped_line(text_at(change, "path"));

		size += json_dumpb(change, NULL, 0, JSON_COMPACT);
		text_size += json_dumpb(path, NULL, 0, JSON_ENCODE_ANY);
		if (size > MAX_EXCERPT_BYTES || text_size > 2 * (size_t)MAX_EXCERPT_BYTES)
			break;
	}
	return count;
}

static int list_changes_of(struct tool_call *call, const struct vitro_sandbox *sandbox,
			   struct vitro_error *err)
{
	char *json;

	TRY(vitro_sandbox_diff(sandbox, &json, err));

	json_auto_t *changes = parse_and_free_report(json);
	const size_t total = json_array_size(changes);
	const size_t fitting = count_fitting(changes);

	if (!changes)
		return error_no_memory(err);
	for (size_t count = total; count > fitting; count--)
		json_array_remove(changes, count - 1);
	call_answer(call, text_content(describe_changes(changes, total)),
		    json_pack("{sO sI}", "changes", changes, "total", (json_int_t)total), false);
	return 0;
}

int tool_list_changes(struct tool_call *call, struct vitro_error *err)
{
	return sandbox_table_with(call, list_changes_of, err);
}
