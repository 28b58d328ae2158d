#include "frontend/mcp/tools/tools.h"

#include <string.h>

#include "base/error.h"
#include "data/mcp/tools.json.h"
#include "json/members.h"
#include "json/text.h"

static const struct tool tools[] = {
	{ "run_command", tool_run_command, false },
	{ "create_sandbox", tool_create_sandbox, false },
	{ "write_file", tool_write_file, false },
	{ "read_file", tool_read_file, false },
	{ "list_changes", tool_list_changes, false },
	{ "remove_sandbox", tool_remove_sandbox, .removes_sandbox = true },
	{ "audit_command", tool_audit_command, false },
};

const struct tool *tools_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (strcmp(tools[i].name, name) == 0)
			return &tools[i];
	return NULL;
}

/*
 * Clients validate errors against this schema too, and many reject a top-level anyOf, so no field
 * is required. read_file has none, because some clients then show the model only those fields.
 */
static json_t *output_schema(json_t *fields)
{
	json_t *error = json_pack("{ss ss}", "type", "object", "description",
				  "Replaces the other fields if the tool itself failed.");

	return json_pack("{ss so}", "type", "object", "properties",
			 json_with(json_incref(fields), "error", error));
}

static json_t *describe_tool(const char *name, const json_t *tool, const struct revision *revision)
{
	json_t *input = json_pack("{ss sO sO sb}", "type", "object", "properties",
				  member(tool, "parameters"), "required", member(tool, "required"),
				  "additionalProperties", false);
	json_t *entry = json_pack("{ss sO so}", "name", name, "description",
				  member(tool, "description"), "inputSchema", input);

	if (revision->has_structured_content && member(tool, "fields"))
		entry = json_with(entry, "outputSchema", output_schema(member(tool, "fields")));
	if (revision->has_annotations)
		entry = json_with(entry, "annotations",
				  json_pack("{sO}", "readOnlyHint", member(tool, "read_only")));
	return entry;
}

json_t *tools_list(const struct revision *revision)
{
	AUTO_JSON json_t *all = json_loads(DATA_TOOLS, 0, NULL);
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		list = json_with_item(
			list, describe_tool(tools[i].name, member(all, tools[i].name), revision));
	return list;
}

static bool has_only_strings(json_t *object)
{
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		if (!json_is_string(json_object_iter_value(at)))
			return false;
	return json_is_object(object);
}

static bool lists(const json_t *strings, const char *text)
{
	FOR_EACH (string, strings)
		if (strcmp(json_string_value(string), text) == 0)
			return true;
	return false;
}

/* Returns what the value must be, or NULL if it is valid. */
static const char *check_value(const char *name, const json_t *schema, json_t *value)
{
	const char *text = json_string_value(value);
	const bool is_data = strcmp(name, "stdin") == 0 || strcmp(name, "content") == 0;

	if (member_equals(schema, "type", "number"))
		return json_number_value(value) > 0 ? NULL : "a number above 0";
	if (member_equals(schema, "type", "object"))
		return has_only_strings(value) ? NULL : "an object with the text of each file";
	if (!text)
		return "a string";
	if (!is_data && !json_c_string(value))
		return "a string with no NUL character";
	if (strcmp(name, "encoding") == 0 && !lists(member(schema, "enum"), text))
		return "\"utf-8\" or \"base64\"";
	return NULL;
}

int tool_check_arguments(const struct tool *tool, json_t *arguments, struct vitro_error *err)
{
	AUTO_JSON json_t *all = json_loads(DATA_TOOLS, 0, NULL);
	json_t *parameters = member(member(all, tool->name), "parameters"), *schema, *value;
	const char *name;

	if (!parameters)
		return error_no_memory(err);
	json_object_foreach (parameters, name, schema) {
		const bool is_required = lists(member(member(all, tool->name), "required"), name);
		const char *fault = check_value(name, schema, value = member(arguments, name));

		if (!value && is_required)
			return error_set(err, VITRO_E_USAGE, "%s needs the argument '%s'",
					 tool->name, name);
		if (fault && (is_required || (value && !json_is_null(value))))
			return error_set(err, VITRO_E_USAGE, "the argument '%s' must be %s", name,
					 fault);
	}
	json_object_foreach (arguments, name, value)
		if (!json_object_get(parameters, name))
			return with_hint(
				error_set(err, VITRO_E_USAGE, "%s has no argument '%.80s'",
					  tool->name, name),
				err,
				"only the server's operator sets the image, network, mounts and limits");
	return 0;
}
