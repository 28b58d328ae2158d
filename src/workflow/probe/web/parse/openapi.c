/* Turns the operations of an OpenAPI or Swagger document into requests. */
#include "base/text/ascii.h"
#include "workflow/probe/web/parse/form.h"
#include "json/io.h"
#include "json/members.h"
#include "json/text.h"

/* Schemas can refer to themselves, and to each other many times over. */
#define MAX_DEPTH 8
#define MAX_VALUES 200
#define MAX_PARAMETERS 100
#define MAX_PATH_PARAMETERS 16
#define MAX_EXAMPLE_LENGTH 256

struct operation {
	const json_t *document;
	const json_t *owners[2]; /* of parameters: the operation itself, and its path */
	size_t values_left;
	bool has_password;
};

/* The host that a document names is where it is deployed. Only the path applies here. */
static const char *base_path(const json_t *document)
{
	const json_t *server = json_array_get(member(document, "servers"), 0);
	const char *base =
		json_string_value(server ? member(server, "url") : member(document, "basePath"));
	const char *host = base ? strstr(base, "//") : NULL;

	if (host)
		base = strchr(host + 2, '/');
	return base && base[0] == '/' && !strchr(base, '{') ? base : "";
}

/* Only a reference within the document is followed. */
static const json_t *resolve(const struct operation *operation, const json_t *value)
{
	struct slice path = slice_of(string_at(value, "$ref"));

	if (path.size > LINKS_MAX_LENGTH || !slice_skip(&path, "#/"))
		return value;
	for (value = operation->document; path.size > 0;) {
		const struct slice name = slice_split(&path, '/');
		AUTO_FREE char *key = strndup(name.at, name.size);

		value = key ? json_object_get(value, key) : NULL;
	}
	return value;
}

static bool is_small(const json_t *value)
{
	return json_is_number(value) || json_is_boolean(value) ||
	       (json_c_string(value) && json_string_length(value) <= MAX_EXAMPLE_LENGTH);
}

static json_t *find_example(const json_t *owner)
{
	json_t *const places[] = { member(owner, "example"),
				   json_array_get(member(owner, "examples"), 0),
				   member(owner, "default"),
				   member(owner, "const"),
				   json_array_get(member(owner, "enum"), 0),
				   member(owner, "minimum") };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (is_small(places[i]))
			return places[i];
	return NULL;
}

static json_t *make_sample(struct operation *operation, const char *name, const json_t *schema,
			   unsigned depth);

static json_t *make_object(struct operation *operation, const json_t *schema, unsigned depth)
{
	json_t *object = json_object(), *property;
	const char *name;

	json_object_foreach (member(schema, "properties"), name, property) {
		if (operation->values_left == 0)
			break;
		operation->values_left--;
		if (!is_true_at(property, "readOnly") && strlen(name) <= MAX_EXAMPLE_LENGTH)
			object = json_with(object, name,
					   make_sample(operation, name, property, depth + 1));
	}
	return object;
}

/* Returns NULL only if memory ran out. */
static json_t *make_sample(struct operation *operation, const char *name, const json_t *schema,
			   unsigned depth)
{
	static const char *const choices[] = { "allOf", "anyOf", "oneOf" };

	schema = resolve(operation, schema);
	if (depth > MAX_DEPTH)
		return json_null();
	if (find_example(schema))
		return json_incref(find_example(schema));
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		if (json_array_size(member(schema, choices[i])) > 0)
			return make_sample(operation, name,
					   json_array_get(member(schema, choices[i]), 0),
					   depth + 1);
	if (member(schema, "properties") || member_equals(schema, "type", "object"))
		return make_object(operation, schema, depth);
	if (member_equals(schema, "type", "array"))
		return json_with_item(
			json_array(),
			make_sample(operation, name, member(schema, "items"), depth + 1));
	if (member_equals(schema, "type", "integer") || member_equals(schema, "type", "number"))
		return json_integer(1);
	if (member_equals(schema, "type", "boolean"))
		return json_true();
	operation->has_password |= is_password_field(name, text_at(schema, "format"));
	return json_string(sample_value(name, text_at(schema, "format")));
}

/* Returns a value as it is written in a URL or a form, or NULL. */
static char *as_text(const json_t *value)
{
	if (json_is_array(value))
		value = json_array_get(value, 0);
	if (json_is_real(value))
		return format_text("%.15g", json_real_value(value));
	return json_is_string(value) ? strdup(json_string_value(value))
				     : json_write(value, JSON_ENCODE_ANY | JSON_COMPACT);
}

static char *sample_parameter(struct operation *operation, const json_t *parameter)
{
	const json_t *schema = member(parameter, "schema");
	AUTO_JSON json_t *value =
		make_sample(operation, text_at(parameter, "name"),
			    schema && !find_example(parameter) ? schema : parameter, 0);

	return as_text(value);
}

/* Returns the parameters of both owners in turn, and NULL for an index that has none. */
static const json_t *parameter_at(const struct operation *operation, size_t index)
{
	return resolve(operation, json_array_get(member(operation->owners[index / MAX_PARAMETERS],
							"parameters"),
						 index % MAX_PARAMETERS));
}

#define FOR_EACH_PARAMETER(index) \
	for (size_t index = 0; (index) < 2 * (size_t)MAX_PARAMETERS; (index)++)

static int append_path_value(struct operation *operation, struct slice name, struct buffer *url)
{
	FOR_EACH_PARAMETER (i) {
		const json_t *parameter = parameter_at(operation, i);
		AUTO_FREE char *value = NULL;

		if (!parameter || !slice_is(name, text_at(parameter, "name")))
			continue;
		if (!(value = sample_parameter(operation, parameter)))
			return -1;
		if (value[strspn(value, ".")])
			return append_url_encoded(url, value);
	}
	return buffer_printf(url, "1");
}

/* Adds the required parameters that go in the place `in`. */
static int collect_parameters(struct operation *operation, const char *in, struct form *form)
{
	FOR_EACH_PARAMETER (i) {
		const json_t *parameter = parameter_at(operation, i);
		AUTO_FREE char *value = NULL;

		if (!member_equals(parameter, "in", in) || !is_true_at(parameter, "required") ||
		    strlen(text_at(parameter, "name")) > MAX_EXAMPLE_LENGTH)
			continue;
		if (!(value = sample_parameter(operation, parameter)))
			return -1;
		TRY(form_add(form, text_at(parameter, "name"), value,
			     member_equals(parameter, "type", "file")));
	}
	return 0;
}

static int set_url(struct operation *operation, struct link *link)
{
	AUTO_BUFFER struct buffer url = { 0 };
	AUTO_FORM struct form query = { 0 };
	unsigned count = 0;

	for (struct slice rest = slice_of(link->route); rest.size > 0;) {
		const struct slice literal = slice_split(&rest, '{');

		TRY(buffer_append(&url, literal.at, literal.size));
		if (*slice_end(literal) == '{' && ++count <= MAX_PATH_PARAMETERS)
			TRY(append_path_value(operation, slice_split(&rest, '}'), &url));
	}
	TRY(collect_parameters(operation, "query", &query));
	TRY(form_append_query(&query, &url));
	link->url = take_pointer(&url.data);
	return 0;
}

static int set_json_body(struct operation *operation, const json_t *schema, struct link *link)
{
	AUTO_JSON json_t *sample = make_sample(operation, "", schema, 0);

	link->type = TYPE_JSON;
	return (link->body = json_write(sample, JSON_ENCODE_ANY | JSON_COMPACT)) ? 0 : -1;
}

static int collect_fields(struct operation *operation, const json_t *schema, struct form *form)
{
	AUTO_JSON json_t *sample = make_sample(operation, "", schema, 0);
	const json_t *properties = member(resolve(operation, schema), "properties");
	const char *name;
	json_t *value;

	json_object_foreach (sample, name, value) {
		const json_t *property = json_object_get(properties, name);
		AUTO_FREE char *text = as_text(value);

		if (!text)
			return -1;
		/* OAuth 2 fixes this one. */
		TRY(form_add(form, name, strcmp(name, "grant_type") == 0 ? "password" : text,
			     member_equals(property, "format", "binary") ||
				     member(property, "contentMediaType")));
	}
	return sample ? 0 : -1;
}

static int set_body(struct operation *operation, struct link *link)
{
	const json_t *content =
		member(resolve(operation, member(operation->owners[0], "requestBody")), "content");
	const json_t *parts = json_object_get(content, "multipart/form-data");
	const json_t *fields = parts ? parts : json_object_get(content, TYPE_FORM);
	AUTO_FORM struct form form = { .is_multipart = parts };

	if (json_object_get(content, TYPE_JSON))
		return set_json_body(operation,
				     member(json_object_get(content, TYPE_JSON), "schema"), link);
	FOR_EACH_PARAMETER (i)
		if (member_equals(parameter_at(operation, i), "in", "body"))
			return set_json_body(operation,
					     member(parameter_at(operation, i), "schema"), link);
	TRY(fields ? collect_fields(operation, member(fields, "schema"), &form)
		   : collect_parameters(operation, "formData", &form));
	return form.count > 0 ? form_set_body(&form, link) : 0;
}

static int add_operation(const json_t *document, const char *route, const json_t *item,
			 const char *key, struct links *links)
{
	struct operation operation = {
		document, { json_object_get(item, key), item }, MAX_VALUES, false
	};
	AUTO(link_release)
	struct link link = { .origin = ORIGIN_OPENAPI, .method = http_method(slice_of(key)) };
	const char *base = base_path(document);

	if (!link.method)
		return 0;
	if (links->count == LINKS_MAX_COUNT || strlen(base) + strlen(route) > LINKS_MAX_LENGTH) {
		links->is_cut = true;
		return 0;
	}
	link.route = format_text("%.*s%s", (int)strlen(base) - ends_with(base, "/"), base, route);
	if (!link.route)
		return -1;
	TRY(set_url(&operation, &link));
	if (!is_get(link.method))
		TRY(set_body(&operation, &link));
	link.has_password = operation.has_password;
	return links_add(links, &link);
}

int links_in_openapi(const json_t *document, struct links *links)
{
	const char *route, *key;
	json_t *item, *operation;

	if ((!member(document, "openapi") && !member(document, "swagger")) ||
	    !json_is_object(member(document, "paths")))
		return 0;
	json_object_foreach (member(document, "paths"), route, item)
		json_object_foreach (item, key, operation)
			if (route[0] == '/' && !links->is_cut)
				TRY(add_operation(document, route, item, key, links));
	return 1;
}
