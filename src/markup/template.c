#include "markup/template.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/text/affix.h"
#include "base/text/ascii.h"
#include "json/members.h"

struct renderer {
	struct page *page;
	const char *template;
	const struct template_filter *filters;
};

struct scope {
	const json_t *item;
	const struct scope *outer;
};

struct tag {
	char sign; /* or 0 for a value */
	char name[64];
	const char *filter; /* in `name`, or NULL */
};

/* Returns the text after the tag. */
static const char *read_tag(const char *at, struct tag *tag)
{
	const char *end = strstr(at += strlen("{{"), "}}");
	char *filter = tag->name;

	assert(end);
	tag->sign = (char)(is_one_of(*at, "#?^/=>!") ? *at++ : 0);
	snprintf(tag->name, sizeof(tag->name), "%.*s", (int)(end - at), at);
	strsep(&filter, "|");
	tag->filter = filter;
	return end + strlen("}}");
}

/* Returns the start of the next tag, or the end. Writes nothing if `page` is NULL. */
static const char *write_markup(struct page *page, const char *at)
{
	while (*at && !starts_with(at, "{{")) {
		const bool is_break = starts_with(at, "\\n");
		const size_t size = is_break		     ? 2
				    : is_one_of(*at, "\n\t") ? 1
							     : 1 + strcspn(at + 1, "{\\\n\t");

		if (page && is_break)
			page_put(page, "\n");
		else if (page && !is_one_of(*at, "\n\t"))
			page_put_bytes(page, at, size);
		at += size;
	}
	return at;
}

static const json_t *look_up(const struct scope *scope, const char *path)
{
	const json_t *value = strcmp(path, ".") == 0 ? scope->item : NULL;

	for (; scope && !value; scope = scope->outer)
		value = member(scope->item, path);
	return value;
}

static bool has_value(const json_t *value)
{
	return json_is_true(value) || json_is_object(value) || json_integer_value(value) != 0 ||
	       json_string_length(value) > 0 || json_array_size(value) > 0;
}

static void write_value(const struct renderer *renderer, const char *filter_name,
			const json_t *value)
{
	const struct template_filter *filter = renderer->filters;
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	if (!filter_name && json_is_integer(value)) {
		page_printf(renderer->page, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
	} else if (!filter_name) {
		page_text(renderer->page, text);
	} else if (strcmp(filter_name, "lines") == 0) {
		page_lines(renderer->page, text, json_string_length(value));
	} else {
		while (strcmp(filter->name, filter_name) != 0)
			filter++;
		filter->write(renderer->page, value);
	}
}

static const char *find_part(const struct renderer *renderer, const char *name)
{
	char definition[80];
	const char *found;

	snprintf(definition, sizeof(definition), "{{=%.64s}}", name);
	found = strstr(renderer->template, definition);
	assert(found);
	return found + strlen(definition);
}

/*
 * Renders the rest of the section that `at` is in, and returns the text after it. Without a scope,
 * it only skips the section. A part that uses itself is as deep as the values that it shows.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *render(const struct renderer *renderer, const char *at,
			  const struct scope *scope)
{
	while (*(at = write_markup(scope ? renderer->page : NULL, at))) {
		const json_t *value;
		struct tag tag;

		at = read_tag(at, &tag);
		if (tag.sign == '/')
			break;
		value = scope ? look_up(scope, tag.name) : NULL;
		if (scope && !tag.sign)
			write_value(renderer, tag.filter, value);
		else if (scope && tag.sign == '>')
			render(renderer, find_part(renderer, tag.name), scope);
		else if (tag.sign == '#' && json_is_array(value))
			FOR_EACH (item, value)
				render(renderer, at, &(struct scope){ item, scope });
		else if (tag.sign == '#' && has_value(value))
			render(renderer, at, &(struct scope){ value, scope });
		else if (scope && tag.sign == (has_value(value) ? '?' : '^'))
			render(renderer, at, scope);
		if (is_one_of(tag.sign, "#?^="))
			at = render(renderer, at, NULL);
	}
	return at;
}

void template_render(struct page *page, const char *template, const struct template_filter *filters,
		     json_t *values)
{
	page->has_failed |= !values;
	if (values)
		render(&(struct renderer){ page, template, filters }, template,
		       &(struct scope){ values, NULL });
	json_decref(values);
}
