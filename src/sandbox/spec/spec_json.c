/* Builds a spec from a JSON object whose keys are the names of settings. */
#include <string.h>

#include "sandbox/spec/setting.h"
#include "json/io.h"
#include "json/members.h"
#include "json/text.h"

#define ACCEPTS(type) (1U << (type))
#define ANY_NUMBER (ACCEPTS(JSON_INTEGER) | ACCEPTS(JSON_REAL))

/* The most digits that a double gives back unchanged, so that 0.1 is written as it was read. */
#define REAL_DIGITS 15

static const struct json_form {
	unsigned accepted;
	const char *description;
} json_forms[] = {
	[VITRO_SETTING_SWITCH] = { ACCEPTS(JSON_TRUE) | ACCEPTS(JSON_FALSE), "true or false" },
	[VITRO_SETTING_TEXT] = { ACCEPTS(JSON_STRING), "a string" },
	[VITRO_SETTING_NUMBER] = { ACCEPTS(JSON_STRING) | ANY_NUMBER, "a number" },
	[VITRO_SETTING_COUNT] = { ACCEPTS(JSON_STRING) | ACCEPTS(JSON_INTEGER), "an integer" },
	[VITRO_SETTING_PORT] = { ACCEPTS(JSON_STRING) | ACCEPTS(JSON_INTEGER), "a port number" },
	[VITRO_SETTING_SIZE] = { ACCEPTS(JSON_STRING) | ANY_NUMBER,
				 "a number of bytes or a string such as \"512m\"" },
	[VITRO_SETTING_DURATION] = { ACCEPTS(JSON_STRING) | ANY_NUMBER,
				     "a number of seconds or a string such as \"5m\"" },
};

static const char *describe_type(const json_t *value)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "an object",
		[JSON_ARRAY] = "an array",
		[JSON_STRING] = "a string",
		[JSON_INTEGER] = "an integer",
		[JSON_REAL] = "a floating-point number",
		[JSON_TRUE] = "a boolean",
		[JSON_FALSE] = "a boolean",
		[JSON_NULL] = "null",
	};

	return names[json_typeof(value)];
}

static int apply_value(const struct vitro_setting *setting, struct vitro_spec *spec,
		       const json_t *value, struct vitro_error *err)
{
	const struct json_form *form = &json_forms[setting->type];
	AUTO_FREE char *text = NULL;

	if (!(form->accepted & ACCEPTS(json_typeof(value))))
		return error_set(err, VITRO_E_USAGE, "expected %s%s, not %s", form->description,
				 setting->is_repeatable ? " or an array of them" : "",
				 describe_type(value));
	if (json_is_string(value))
		return setting_apply(setting, spec, json_string_value(value), err);
	text = json_write(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS));
	return text ? setting_apply(setting, spec, text, err) : error_no_memory(err);
}

static int apply_member(const struct vitro_setting *setting, struct vitro_spec *spec,
			const json_t *value, struct vitro_error *err)
{
	if (!value || json_is_null(value))
		return 0;
	if (!setting->is_repeatable || !json_is_array(value))
		return apply_value(setting, spec, value, err);
	FOR_EACH (item, value)
		TRY(apply_value(setting, spec, item, err));
	return 0;
}

static int name_key_in_error(int code, const char *key, struct vitro_error *err)
{
	if (err) {
		const struct vitro_error inner = *err;

		error_describe(err, code, 0, "%s: %s", key, inner.message);
		error_hint(err, "%s", inner.hint);
	}
	return code;
}

/* The keys are checked first, because applying a copy may consume a pipe. */
static int apply_object(struct vitro_spec *spec, json_t *object, struct vitro_error *err)
{
	const struct vitro_setting *setting;
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		TRY(setting_lookup(key, &setting, err));
	for (size_t i = 0; (setting = vitro_setting_at(i)); i++) {
		const int code =
			apply_member(setting, spec, json_object_get(object, setting->name), err);

		if (code < 0)
			return name_key_in_error(code, setting->name, err);
	}
	return 0;
}

static int read_object(const char *json, json_t **object, struct vitro_error *err)
{
	json_error_t problem;

	*object = json_read(json, strlen(json), JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
	if (!*object && errno == ENOMEM)
		return error_no_memory(err);
	if (!*object)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "cannot read the settings as JSON: line %d, column %d: %s",
				 problem.line, problem.column, problem.text);
	if (!json_is_object(*object))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "the settings must be a JSON object, not %s",
					   describe_type(*object)),
				 err, "write them as {\"memory\": \"512m\", \"read-only\": true}");
	return 0;
}

int vitro_spec_from_json(const char *json, struct vitro_spec **spec, struct vitro_error *err)
{
	AUTO_JSON json_t *object = NULL;
	AUTO_SPEC struct vitro_spec *made = NULL;

	*spec = NULL;
	TRY(read_object(json, &object, err));
	made = vitro_spec_new();
	if (!made)
		return error_no_memory(err);
	TRY(apply_object(made, object, err));
	*spec = take_pointer(&made);
	return 0;
}
