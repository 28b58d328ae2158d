#include "workflow/probe/web/parse/route_template.h"

#include "base/text/ascii.h"
#include "workflow/probe/web/parse/form.h"

#define NAME_CHARACTERS ALPHANUMERIC "_"

static struct slice take_name(struct slice *text)
{
	const char *start = text->at;

	slice_skip_any(text, NAME_CHARACTERS);
	return slice_between(start, text->at);
}

/* Moves past the bracket that closes one which has been opened. */
static void skip_group(struct slice *text, char open, char close)
{
	for (size_t depth = 1; text->size > 0 && depth > 0; text->at++, text->size--)
		if (text->at[0] == open || text->at[0] == close)
			depth = text->at[0] == open ? depth + 1 : depth - 1;
}

/* Returns whether a parameter starts here, and if so moves past it. */
static bool take_parameter(struct slice *text, struct slice *name)
{
	*name = slice_of("");
	if (slice_skip(text, "(?P<")) {
		*name = take_name(text);
		skip_group(text, '(', ')');
	} else if (slice_skip(text, "(")) {
		skip_group(text, '(', ')');
	} else if (slice_skip(text, "{")) {
		*name = take_name(text);
		skip_group(text, '{', '}');
	} else if (slice_skip(text, "<")) {
		struct slice inside = slice_split(text, '>');

		while (slice_skip_past(&inside, ":"))
			;
		*name = take_name(&inside);
	} else if (slice_skip(text, ":") || slice_skip(text, "*")) {
		*name = take_name(text);
		if (slice_skip(text, "("))
			skip_group(text, '(', ')');
	} else {
		return false;
	}
	return true;
}

char *template_from_pattern(struct slice pattern)
{
	AUTO_BUFFER struct buffer template = { 0 };
	int status = buffer_printf(&template, "%s", "");
	struct slice name;

	while (pattern.size > 0 && status >= 0) {
		if (slice_skip_any(&pattern, "^$?\\"))
			continue;
		if (!take_parameter(&pattern, &name))
			status = buffer_append(&template, (pattern.size--, pattern.at++), 1);
		else if (name.size > 0)
			status = buffer_printf(&template, "{%.*s}", (int)name.size, name.at);
		else
			status = buffer_printf(&template, "{any}");
	}
	return status < 0 ? NULL : take_pointer(&template.data);
}

char *template_join(const char *prefix, const char *path, bool keeps_slash)
{
	const int length = (int)strlen(prefix) - ends_with(prefix, "/");

	if (!path[0] || (strcmp(path, "/") == 0 && !keeps_slash))
		return strdup(prefix[0] ? prefix : "/");
	return format_text("%.*s/%s", length, prefix, path + (path[0] == '/'));
}

char *template_example(const char *template)
{
	AUTO_BUFFER struct buffer path = { 0 };

	for (struct slice rest = slice_of(template); rest.size > 0;) {
		const struct slice literal = slice_split(&rest, '{');
		const bool has_parameter = *slice_end(literal) == '{';
		const struct slice inside = slice_split(&rest, '}');
		AUTO_FREE char *name = strndup(inside.at, inside.size);

		if (!name || buffer_append(&path, literal.at, literal.size) < 0 ||
		    (has_parameter &&
		     append_url_encoded(&path, sample_value(name, ends_with(name, "Id") ? "integer"
											: "")) < 0))
			return NULL;
	}
	return strdup(buffer_text(&path));
}

static struct slice without_slashes(struct slice path)
{
	slice_skip(&path, "/");
	path.size -= path.size > 0 && path.at[path.size - 1] == '/';
	return path;
}

static bool has_parameter(struct slice component)
{
	return slice_find(component, "{");
}

static bool compare(struct slice template, struct slice other, bool is_path)
{
	template = without_slashes(template);
	other = without_slashes(other);
	while (template.size > 0 && other.size > 0) {
		const struct slice own = slice_split(&template, '/');
		const struct slice given = slice_split(&other, '/');
		const bool is_same =
			own.size == given.size && memcmp(own.at, given.at, own.size) == 0;

		if (has_parameter(own) ? !is_path && !has_parameter(given) : !is_same)
			return false;
	}
	return template.size == 0 && other.size == 0;
}

bool template_equals(const char *one, const char *other)
{
	return compare(slice_of(one), slice_of(other), false);
}

bool template_ends_with(const char *template, const char *end)
{
	if (without_slashes(slice_of(end)).size == 0)
		return true;
	for (const char *at = template; (at = strchr(at, '/')); at++)
		if (template_equals(at, end))
			return true;
	return false;
}

bool template_matches(const char *template, const char *path)
{
	return compare(slice_of(template), slice_before(slice_of(path), "?"), true);
}
