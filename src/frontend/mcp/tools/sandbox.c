/* The create_sandbox, list_changes and remove_sandbox tools. */
#include "base/error.h"
#include "base/text/invisible.h"
#include "frontend/mcp/tools/sandbox_table.h"
#include "frontend/mcp/tools/text.h"
#include "frontend/mcp/tools/tools.h"
#include "json/members.h"

static const struct parameter sandbox_alone[] = { SANDBOX_PARAMETER, { 0 } };
static const struct field sandbox_field[] = { { "sandbox", "string" }, { 0 } };

static int create_sandbox(struct tool_call *call, struct vitro_error *err)
{
	json_auto_t *name = NULL;
	int code = sandbox_table_add(call->sandboxes, call->config, &name, err);

	if (code < 0)
		return code;

	json_t *text = text_printf("Created the sandbox %s. Pass that as `sandbox` to other tools.",
				   json_string_value(name));

	/* If the client never learns the name, nobody could remove it. */
	if (!call_answer(call, text_content(text), json_pack("{sO}", "sandbox", name), false))
		return sandbox_table_remove(call->sandboxes, json_string_value(name), err);
	return 0;
}

const struct tool create_sandbox_tool = {
	.name = "create_sandbox",
	.description =
		"Create a persistent sandbox for multi-step work, and get its name. Its files "
		"and background processes last until remove_sandbox, or until this server "
		"ends. Only a few can exist at once.",
	.parameters = (const struct parameter[]){ { 0 } },
	.fields = sandbox_field,
	.perform = create_sandbox,
};

static int remove_sandbox(struct tool_call *call, struct vitro_error *err)
{
	const char *name = call_text(call, "sandbox");
	int code = sandbox_table_remove(call->sandboxes, name, err);

	if (code == 0)
		call_answer(call, text_content(text_printf("Removed the sandbox %s.", name)),
			    json_pack("{ss}", "sandbox", name), false);
	return code;
}

const struct tool remove_sandbox_tool = {
	.name = "remove_sandbox",
	.description = "Kill everything in a sandbox, and delete its files.",
	.parameters = sandbox_alone,
	.fields = sandbox_field,
	.removes_sandbox = true,
	.perform = remove_sandbox,
};

static json_t *describe_changes(const json_t *changes, size_t total)
{
	struct text_builder builder;

	if (!text_builder_begin(&builder))
		return NULL;
	for (size_t i = 0; i < json_array_size(changes); i++) {
		const char *path, *change, *type;

		if (json_unpack(json_array_get(changes, i), "{ss ss ss}", "path", &path, "change",
				&change, "type", &type) < 0)
			continue;
		fprintf(builder.out, "%s %s ", change, type);
		text_write(builder.out, path);
		fputc('\n', builder.out);
	}
	if (total == 0)
		fputs("(No changes)", builder.out);
	else if (total > json_array_size(changes))
		fprintf(builder.out, "[... %zu more changes were cut here ...]\n",
			total - json_array_size(changes));
	return text_builder_finish(&builder);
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
	int code = vitro_sandbox_diff(sandbox, &json, err);

	if (code < 0)
		return code;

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

static int list_changes(struct tool_call *call, struct vitro_error *err)
{
	return sandbox_table_with(call, list_changes_of, err);
}

const struct tool list_changes_tool = {
	.name = "list_changes",
	.description = "List the files that were added, modified or deleted in a sandbox since it "
		       "was created, sorted by path.",
	.parameters = sandbox_alone,
	.fields = (const struct field[]){ { "changes", "array" }, { "total", "integer" }, { 0 } },
	.is_read_only = true,
	.perform = list_changes,
};
