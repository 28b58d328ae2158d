#include "workflow/probe/explore/links.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "json/io.h"
#include "json/members.h"
#include "json/text.h"

#define SPACE " \t\r\n\f"

static int add_link(struct strlist *links, const struct buffer *link)
{
	if (link->size == 0 || link->size > LINKS_MAX_LENGTH || links->count >= LINKS_MAX_COUNT ||
	    strlist_has(links, link->data))
		return 0;
	return strlist_add(links, link->data);
}

static bool starts_with_nocase(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) == 0;
}

/* Template engines escape these in addresses. */
static int add_attribute(const char *value, size_t size, struct strlist *links)
{
	static const char *const entities[] = { "&&amp;", "&&#38;", "/&#x2f;", "/&#47;",
						"=&#x3d;" };
	AUTO_BUFFER struct buffer link = { 0 };
	const char *end = value + size;

	while (end > value && strchr(SPACE, end[-1]))
		end--;
	for (value += strspn(value, SPACE); value < end;) {
		size_t i = 0;

		while (i < ARRAY_SIZE(entities) && !starts_with_nocase(value, entities[i] + 1))
			i++;
		TRY(buffer_append(&link, i < ARRAY_SIZE(entities) ? entities[i] : value, 1));
		value += i < ARRAY_SIZE(entities) ? strlen(entities[i] + 1) : 1;
	}
	return add_link(links, &link);
}

/* Moves `*cursor` from the end of a tag's name to the end of the tag. */
static int read_attributes(const char **cursor, struct strlist *links)
{
	const char *at = *cursor;

	while (*(at += strspn(at, SPACE "/")) && *at != '>') {
		const size_t length = strcspn(at, SPACE "=>/");
		const bool is_link = (length == 4 && starts_with_nocase(at, "href")) ||
				     (length == 3 && starts_with_nocase(at, "src"));
		const char *terminators = SPACE ">";
		size_t size;

		at += length;
		at += strspn(at, SPACE);
		if (*at != '=')
			continue;
		at += 1 + strspn(at + 1, SPACE);
		if (*at == '"' || *at == '\'')
			terminators = *at++ == '"' ? "\"" : "'";
		size = strcspn(at, terminators);
		if (is_link)
			TRY(add_attribute(at, size, links));
		at += size + (at[size] && !terminators[1]);
	}
	*cursor = at;
	return 0;
}

static const char *skip_to(const char *text, const char *end)
{
	while (*text && !starts_with_nocase(text, end))
		text++;
	return text;
}

int links_in_html(const char *html, struct strlist *links)
{
	for (const char *at = html; *(at += strcspn(at, "<"));) {
		const char *name = ++at;

		if (starts_with_nocase(name, "!--"))
			at = skip_to(at, "-->");
		if (!is_one_of(*name, UPPER_CASE LOWER_CASE))
			continue;
		at += strcspn(at, SPACE "/>");
		TRY(read_attributes(&at, links));
		if (starts_with_nocase(name, "script"))
			at = skip_to(at, "</script");
	}
	return 0;
}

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

static const json_t *find_example(const json_t *owner, const char *name, size_t length)
{
	static const char *const keys[] = { "example", "default" };

	FOR_EACH (parameter, member(owner, "parameters")) {
		const json_t *own = member(parameter, "name");
		const json_t *places[] = { parameter, member(parameter, "schema") };

		if (parameter_at == LINKS_MAX_COUNT)
			break;
		if (!json_is_string(own) || json_string_length(own) != length ||
		    memcmp(json_string_value(own), name, length) != 0)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(places) * ARRAY_SIZE(keys); i++)
			if (json_object_get(places[i % 2], keys[i / 2]))
				return json_object_get(places[i % 2], keys[i / 2]);
	}
	return NULL;
}

static int add_example(struct buffer *link, const json_t *item, const char *name, size_t length)
{
	const json_t *example = find_example(member(item, "get"), name, length);
	const char *text;

	if (!example)
		example = find_example(item, name, length);
	if (json_is_integer(example))
		return buffer_printf(link, "%" JSON_INTEGER_FORMAT, json_integer_value(example));
	text = json_string_value(example);
	if (!text || !is_one_of(text[0], ALPHANUMERIC) || text[strspn(text, ALPHANUMERIC "_-.")])
		text = "1";
	return buffer_printf(link, "%s", text);
}

static int add_route(const char *base, const char *route, const json_t *item, struct strlist *links)
{
	AUTO_BUFFER struct buffer link = { 0 };
	size_t length = strlen(base);

	TRY(buffer_append(&link, base, length - (length > 0 && base[length - 1] == '/')));
	while (*route && link.size <= LINKS_MAX_LENGTH) {
		length = strcspn(route, "{");
		TRY(buffer_append(&link, route, length));
		route += length;
		if (!*route++)
			break;
		length = strcspn(route, "}");
		TRY(add_example(&link, item, route, length));
		route += length + (route[length] != '\0');
	}
	return add_link(links, &link);
}

int links_in_openapi(const char *bytes, size_t size, struct strlist *links)
{
	AUTO_JSON json_t *document = json_read(bytes, size, 0, NULL);
	const bool lacks_memory = !document && errno == ENOMEM;
	const char *base = base_path(document);
	const char *route;
	json_t *item;

	if (lacks_memory)
		return -1;
	if ((!member(document, "openapi") && !member(document, "swagger")) ||
	    strlen(base) > LINKS_MAX_LENGTH)
		return 0;
	json_object_foreach (member(document, "paths"), route, item)
		if (route[0] == '/' && member(item, "get") && links->count < LINKS_MAX_COUNT)
			TRY(add_route(base, route, item, links));
	return 1;
}
