#include "frontend/mcp/tools/tools.h"

#include <string.h>

#include "base/error.h"
#include "json/members.h"

static const struct tool *const tools[] = {
	&run_command_tool,  &create_sandbox_tool, &write_file_tool,    &read_file_tool,
	&list_changes_tool, &remove_sandbox_tool, &audit_command_tool, NULL,
};

const struct tool *tools_find(const char *name)
{
	for (const struct tool *const *tool = tools; *tool; tool++)
		if (strcmp((*tool)->name, name) == 0)
			return *tool;
	return NULL;
}

static json_t *describe_parameter(const struct parameter *parameter)
{
	const char *type = parameter->kind == PARAMETER_SECONDS ? "number" : "string";
	json_t *choices =
		parameter->kind == PARAMETER_ENCODING ? json_pack("[ss]", "utf-8", "base64") : NULL;

	if (parameter->kind == PARAMETER_FILES)
		return json_pack("{ss ss s{ss}}", "type", "object", "description",
				 parameter->description, "additionalProperties", "type", "string");
	return json_pack("{ss ss so*}", "type", type, "description", parameter->description, "enum",
			 choices);
}

static json_t *input_schema(const struct tool *tool)
{
	json_t *properties = json_object();
	json_t *required = json_array();

	for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
		json_object_set_new(properties, parameter->name, describe_parameter(parameter));
		if (parameter->is_required)
			json_array_append_new(required, json_string(parameter->name));
	}
	return json_pack("{ss so so sb}", "type", "object", "properties", properties, "required",
			 required, "additionalProperties", false);
}

/*
 * Clients validate errors against this schema too, and many reject a top-level anyOf, so no field
 * is required.
 */
static json_t *output_schema(const struct tool *tool)
{
	json_t *properties = json_object();

	for (const struct field *field = tool->fields; field->name; field++)
		json_object_set_new(properties, field->name,
				    field->type ? json_pack("{ss}", "type", field->type)
						: json_pack("{s[ss]}", "type", "integer", "null"));
	json_object_set_new(properties, "error",
			    json_pack("{ss ss}", "type", "object", "description",
				      "Replaces the other fields if the tool itself failed."));
	return json_pack("{ss so}", "type", "object", "properties", properties);
}

static json_t *describe_tool(const struct tool *tool, const struct revision *revision)
{
	json_t *entry = json_pack("{ss ss so}", "name", tool->name, "description",
				  tool->description, "inputSchema", input_schema(tool));

	if (revision->has_structured_content && tool->fields)
		json_object_set_new(entry, "outputSchema", output_schema(tool));
	if (revision->has_annotations)
		json_object_set_new(entry, "annotations",
				    json_pack("{sb}", "readOnlyHint", tool->is_read_only));
	return entry;
}

json_t *tools_list(const struct revision *revision)
{
	json_t *list = json_array();

	for (const struct tool *const *tool = tools; *tool; tool++)
		json_array_append_new(list, describe_tool(*tool, revision));
	return list;
}

static bool has_only_strings(json_t *object)
{
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		if (!json_is_string(json_object_iter_value(at)))
			return false;
	return json_is_object(object);
}

/* Returns what the value must be, or NULL if it is valid. */
static const char *check_value(enum parameter_kind kind, json_t *value)
{
	const char *text = json_string_value(value);

	if (kind == PARAMETER_SECONDS)
		return json_number_value(value) > 0 ? NULL : "a number above 0";
	if (kind == PARAMETER_FILES)
		return has_only_strings(value) ? NULL : "an object with the text of each file";
	if (!text)
		return "a string";
	if (kind != PARAMETER_BYTES && !json_c_string(value))
		return "a string with no NUL character";
	if (kind == PARAMETER_ENCODING && strcmp(text, "utf-8") != 0 && strcmp(text, "base64") != 0)
		return "\"utf-8\" or \"base64\"";
	return NULL;
}

static bool has_parameter(const struct tool *tool, const char *name)
{
	for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++)
		if (strcmp(parameter->name, name) == 0)
			return true;
	return false;
}

int tool_check_arguments(const struct tool *tool, json_t *arguments, struct vitro_error *err)
{
	for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
		json_t *value = json_object_get(arguments, parameter->name);
		const char *fault = check_value(parameter->kind, value);

		if (!value && parameter->is_required)
			return error_set(err, VITRO_E_USAGE, "%s needs the argument '%s'",
					 tool->name, parameter->name);
		if (fault && (parameter->is_required || (value && !json_is_null(value))))
			return error_set(err, VITRO_E_USAGE, "the argument '%s' must be %s",
					 parameter->name, fault);
	}
	for (void *at = json_object_iter(arguments); at; at = json_object_iter_next(arguments, at))
		if (!has_parameter(tool, json_object_iter_key(at)))
			return with_hint(
				error_set(err, VITRO_E_USAGE, "%s has no argument '%.80s'",
					  tool->name, json_object_iter_key(at)),
				err,
				"only the server's operator sets the image, network, mounts "
				"and limits");
	return 0;
}
