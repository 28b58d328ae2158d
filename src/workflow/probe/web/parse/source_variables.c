/* Finds the environment variables that JavaScript or Python reads. */
#include "base/buffer.h"
#include "base/text/ascii.h"
#include "workflow/probe/web/parse/source.h"

#define MAX_NAME_LENGTH 128

#define IS(at, words) token_is(tokens, at, words)
#define TEXT(at) token_text(tokens, at)

static bool consists_of(struct slice text, const char *letters)
{
	return slice_skip_any(&text, letters) && text.size == 0;
}

static int add_name(struct source *source, struct slice name)
{
	AUTO_FREE char *copy = NULL;

	if (name.size > MAX_NAME_LENGTH || !consists_of(name, ALPHANUMERIC "_") ||
	    is_one_of(name.at[0], DIGITS))
		return 0;
	if (source->variables.count == SOURCE_MAX_ITEMS) {
		source->is_cut = true;
		return 0;
	}
	if (!(copy = strndup(name.at, name.size)))
		return -1;
	return strlist_has(&source->variables, copy)
		       ? 0
		       : strlist_take(&source->variables, take_pointer(&copy));
}

/* `at` is a string. */
static bool is_variable_name(const struct tokens *tokens, size_t at)
{
	if (!IS(at - 1, "( [") || !IS(at + 1, ", ) ]"))
		return false;
	if (IS(at - 2, "environ getenv from_envvar") ||
	    (IS(at - 2, "get setdefault pop") && IS(at - 4, "environ")) ||
	    (IS(at - 2, "env") && IS(at - 4, "process")))
		return true;
	/* These are the calls of django-environ, environs and python-decouple. */
	return IS(at - 1, "(") &&
	       (IS(at - 2, "env config") || (IS(at - 3, ".") && IS(at - 4, "env"))) &&
	       consists_of(TEXT(at), UPPER_CASE DIGITS "_");
}

/* const { A, B: other, C = 1 } = process.env, where `close` is the closing brace. */
static int add_destructured(struct source *source, const struct tokens *tokens, size_t close)
{
	for (size_t at = tokens->items[close].partner + 1; at < close; at = token_skip(tokens, at))
		if (IS(at - 1, "{ ,") && token_kind(tokens, at) == TOKEN_NAME)
			TRY(add_name(source, TEXT(at)));
	return 0;
}

/* pydantic reads a variable for each field of a BaseSettings class, whose body is at `start`. */
static int add_settings(struct source *source, const struct tokens *tokens, size_t start,
			size_t *end)
{
	struct slice prefix = slice_of("");
	size_t indent = 0;

	for (*end = start; *end < tokens->count && !tokens->items[*end].is_unindented; ++*end)
		if (IS(*end, "env_prefix") && token_kind(tokens, *end + 2) == TOKEN_STRING)
			prefix = TEXT(*end + 2);
	for (size_t at = start; at < *end && prefix.size < MAX_NAME_LENGTH;
	     at = token_skip(tokens, at)) {
		const char *name = TEXT(at).at, *line = name;
		AUTO_FREE char *variable = NULL;

		if (!tokens->items[at].starts_line || token_kind(tokens, at) != TOKEN_NAME)
			continue;
		while (line > tokens->text && is_one_of(line[-1], " \t"))
			line--;
		indent = indent ? indent : (size_t)(name - line);
		/* What is indented further belongs to a method. */
		if ((size_t)(name - line) != indent || !IS(at + 1, ":") || IS(at, "model_config"))
			continue;
		variable = format_text("%.*s%.*s", (int)prefix.size, prefix.at, (int)TEXT(at).size,
				       name);
		if (!variable)
			return -1;
		for (char *letter = variable; *letter; letter++)
			*letter = (char)(is_one_of(*letter, LOWER_CASE) ? *letter - 'a' + 'A'
									: *letter);
		TRY(add_name(source, slice_of(variable)));
	}
	return 0;
}

int source_add_variables(struct source *source, const struct tokens *tokens)
{
	size_t class_end = 0;

	for (size_t at = 0; at < tokens->count; at++) {
		const bool is_node = IS(at, "process") && IS(at + 1, ".") && IS(at + 2, "env");

		if (token_kind(tokens, at) == TOKEN_STRING && is_variable_name(tokens, at))
			TRY(add_name(source, TEXT(at)));
		else if (is_node && IS(at + 3, ".") && !IS(at + 5, "("))
			TRY(add_name(source, TEXT(at + 4)));
		else if (is_node && IS(at - 1, "=") && IS(at - 2, "}"))
			TRY(add_destructured(source, tokens, at - 2));
		else if (at >= class_end && IS(at, "BaseSettings") && IS(at + 1, ")") &&
			 IS(at + 2, ":"))
			TRY(add_settings(source, tokens, at + 3, &class_end));
	}
	return 0;
}
