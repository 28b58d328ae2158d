#include "workflow/probe/web/parse/form.h"

#include "base/text/ascii.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "data/probe/sample_values.list.h"

#define BOUNDARY "vitro-form-boundary-5c1f0a7e"

static const struct {
	const char *types;
	const char *names;
	const char *value;
} samples[] = { DATA_SAMPLE_VALUES };

const char *sample_value(const char *name, const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		if (matches_any_nocase(type, samples[i].types))
			return samples[i].value;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		if (matches_any_nocase(name, samples[i].names))
			return samples[i].value;
	return "test";
}

bool is_password_field(const char *name, const char *type)
{
	return sample_value(name, type) == sample_value("", "password");
}

void form_release(struct form *form)
{
	for (size_t i = 0; i < form->count; i++) {
		free(form->fields[i].name);
		free(form->fields[i].value);
	}
	free(form->fields);
	*form = (struct form){ 0 };
}

bool form_has(const struct form *form, const char *name)
{
	for (size_t i = 0; i < form->count; i++)
		if (strcmp(form->fields[i].name, name) == 0)
			return true;
	return false;
}

int form_add(struct form *form, const char *name, const char *value, bool is_file)
{
	AUTO_FREE char *own_name = strdup(name);
	AUTO_FREE char *own_value = strdup(value);
	struct form_field *field;

	if (form->count == FORM_MAX_FIELDS)
		return 0;
	if (!own_name || !own_value || !(field = ARRAY_ADD(form->fields, form->count)))
		return -1;
	form->size += strlen(name) + strlen(value);
	*field = (struct form_field){ take_pointer(&own_name), take_pointer(&own_value), is_file };
	return 0;
}

int append_url_encoded(struct buffer *buffer, const char *text)
{
	for (; *text; text++)
		TRY(is_one_of(*text, ALPHANUMERIC "-._~")
			    ? buffer_append(buffer, text, 1)
			    : buffer_printf(buffer, "%%%02X", (unsigned char)*text));
	return 0;
}

static int append_pairs(const struct form *form, struct buffer *text)
{
	for (size_t i = 0; i < form->count; i++) {
		TRY(buffer_printf(text, "%s", i ? "&" : ""));
		TRY(append_url_encoded(text, form->fields[i].name));
		TRY(buffer_printf(text, "="));
		TRY(append_url_encoded(text, form->fields[i].value));
	}
	return 0;
}

int form_append_query(const struct form *form, struct buffer *url)
{
	TRY(buffer_printf(url, "%s", form->count ? "?" : ""));
	return append_pairs(form, url);
}

static int append_parts(const struct form *form, struct buffer *body)
{
	for (size_t i = 0; i < form->count; i++) {
		const struct form_field *field = &form->fields[i];

		TRY(buffer_printf(
			body,
			"--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"%.*s\"%s\r\n"
			"\r\n%s\r\n",
			(int)strcspn(field->name, "\"\r\n"), field->name,
			field->is_file ? "; filename=\"test.txt\"\r\nContent-Type: text/plain" : "",
			field->value));
	}
	return buffer_printf(body, "--" BOUNDARY "--\r\n");
}

int form_set_body(const struct form *form, struct link *link)
{
	AUTO_BUFFER struct buffer body = { 0 };

	TRY(form->is_multipart ? append_parts(form, &body) : append_pairs(form, &body));
	link->type = form->is_multipart ? "multipart/form-data; boundary=" BOUNDARY : TYPE_FORM;
	link->has_password = form->has_password;
	return (link->body = strdup(buffer_text(&body))) ? 0 : -1;
}
