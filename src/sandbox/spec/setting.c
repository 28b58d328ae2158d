/* Looks up, parses and describes any setting, as its row of the table directs. */
#include "sandbox/spec/setting.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/flag_value.h"

const struct vitro_setting *vitro_setting_at(size_t index)
{
	return index < setting_count ? &setting_table[index] : NULL;
}

const struct vitro_setting *vitro_setting_find(const char *name)
{
	for (size_t i = 0; i < setting_count; i++)
		if (strcmp(setting_table[i].name, name) == 0)
			return &setting_table[i];
	return NULL;
}

const char *vitro_setting_name(const struct vitro_setting *setting)
{
	return setting->name;
}

char vitro_setting_letter(const struct vitro_setting *setting)
{
	return setting->letter;
}

const char *vitro_setting_value_name(const struct vitro_setting *setting)
{
	return setting->value_name;
}

const char *vitro_setting_help(const struct vitro_setting *setting)
{
	return setting->help;
}

const char *vitro_setting_default(const struct vitro_setting *setting)
{
	return setting->default_value;
}

const char *const *vitro_setting_suggestions(const struct vitro_setting *setting)
{
	static const char *const none[] = { NULL };

	return setting->suggestions ? setting->suggestions : none;
}

enum vitro_setting_type vitro_setting_value_type(const struct vitro_setting *setting)
{
	return setting->type;
}

bool vitro_setting_is_repeatable(const struct vitro_setting *setting)
{
	return setting->is_repeatable;
}

unsigned vitro_setting_scope(const struct vitro_setting *setting)
{
	return setting->scope;
}

int setting_lookup(const char *name, const struct vitro_setting **setting, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };

	*setting = vitro_setting_find(name);
	if (*setting)
		return 0;
	for (size_t i = 0; i < setting_count; i++)
		if (buffer_printf(&names, "%s%s", i ? ", " : "", setting_table[i].name) < 0)
			return error_no_memory(err);
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a sandbox setting", name), err,
			 "the settings are %s", buffer_text(&names));
}

int setting_apply(const struct vitro_setting *setting, struct vitro_spec *spec, const char *value,
		  struct vitro_error *err)
{
	uint64_t integer = 0;
	double number;
	uint16_t port;

	switch (setting->type) {
	case VITRO_SETTING_SWITCH:
		if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
			return error_set(err, VITRO_E_USAGE, "'%s' is neither true nor false",
					 value);
		setting->set.on_off(spec, strcmp(value, "true") == 0);
		return 0;
	case VITRO_SETTING_TEXT:
		return setting->set.text(spec, value, err);
	case VITRO_SETTING_NUMBER:
		TRY(value_parse_fraction(value, &number, err));
		return setting->set.number(spec, number, err);
	case VITRO_SETTING_COUNT:
		TRY(value_parse_count(value, &integer, err));
		break;
	case VITRO_SETTING_PORT:
		TRY(value_parse_port(value, &port, err));
		integer = port;
		break;
	case VITRO_SETTING_SIZE:
		TRY(vitro_size_parse(value, &integer, err));
		break;
	case VITRO_SETTING_DURATION:
		TRY(vitro_duration_parse(value, &integer, err));
		break;
	}
	return setting->set.integer(spec, integer, err);
}

int vitro_spec_set(struct vitro_spec *spec, const char *name, const char *value,
		   struct vitro_error *err)
{
	const struct vitro_setting *setting;

	TRY(setting_lookup(name, &setting, err));
	if (!value && setting->type != VITRO_SETTING_SWITCH)
		return with_hint(error_set(err, VITRO_E_USAGE, "%s needs a value", name), err,
				 "write it as %s", setting->value_name);
	return setting_apply(setting, spec, value ? value : "true", err);
}

static int describe_number(uint64_t number, struct strlist *values)
{
	return number ? strlist_take(values, format_text("%" PRIu64, number)) : 0;
}

static int describe_text(const char *text, struct strlist *values)
{
	return text ? strlist_add(values, text) : 0;
}

int setting_describe(const struct vitro_setting *setting, const struct sandbox_config *config,
		     struct strlist *values)
{
	const void *value = (const char *)config + setting->field.offset;

	switch (setting->field.type) {
	case FIELD_BOOL:
		return describe_number(*(const bool *)value, values);
	case FIELD_U32:
		return describe_number(*(const uint32_t *)value, values);
	case FIELD_U64:
		return describe_number(*(const uint64_t *)value, values);
	case FIELD_TEXT:
		return describe_text(*(char *const *)value, values);
	case FIELD_LIST:
		return strlist_extend(values, value);
	case FIELD_NONE:
		break;
	}
	return setting->describe(config, values);
}
