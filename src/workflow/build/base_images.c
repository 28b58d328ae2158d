#include "workflow/build/base_images.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/text/ascii.h"
#include "base/text/utf8.h"

struct scan {
	const struct strlist *arguments;
	struct strlist *images;
	struct strlist variables; /* from the ARG lines before the first FROM */
	struct strlist stages;
	bool has_stage;
};

static void scan_release(struct scan *scan)
{
	strlist_release(&scan->variables);
	strlist_release(&scan->stages);
}

/* Returns the length of the variable at `text`, or 0 if there is none in a known form. */
static int expand_variable(const struct scan *scan, const char *text, struct buffer *out)
{
	const bool has_braces = text[1] == '{';
	const char *start = text + 1 + has_braces, *rest = start + strspn(start, ALPHANUMERIC "_");
	const char *close = has_braces ? strchr(rest, '}') : NULL;
	AUTO_FREE char *name = strndup(start, (size_t)(rest - start));
	const char *value = name ? env_get(&scan->variables, name) : NULL;

	if (!name)
		return -1;
	if (!name[0] || (has_braces && (!close || (close != rest && !starts_with(rest, ":-")))))
		return 0;
	if (value && value[0])
		TRY(buffer_printf(out, "%s", value));
	else if (close && close != rest)
		TRY(buffer_append(out, rest + 2, (size_t)(close - rest - 2)));
	return (int)((close ? close + 1 : rest) - text);
}

static int expand(const struct scan *scan, const char *text, struct buffer *out)
{
	TRY(buffer_reserve(out, 0));
	for (int size; *text; text += size ? size : 1) {
		TRY(size = *text == '$' ? expand_variable(scan, text, out) : 0);
		if (size == 0 && !is_one_of(*text, "\"'"))
			TRY(buffer_append(out, text, 1));
	}
	return 0;
}

static int declare_argument(struct scan *scan, char *word)
{
	const char *name = strsep(&word, "=");
	const char *given = env_get(scan->arguments, name);
	AUTO_BUFFER struct buffer value = { 0 };

	if (!given && strlist_has(scan->arguments, name))
		given = getenv(name);
	TRY(expand(scan, word ? word : "", &value));
	return strlist_take(&scan->variables,
			    format_text("%s=%s", name, given ? given : value.data));
}

static int add_image(struct scan *scan, const char *word)
{
	AUTO_BUFFER struct buffer name = { 0 };

	TRY(expand(scan, word, &name));
	for (size_t i = 0; i < scan->stages.count; i++)
		if (strcasecmp(scan->stages.items[i], name.data) == 0)
			return 0;
	if (!name.data[strspn(name.data, DIGITS)] || strcmp(name.data, "scratch") == 0)
		return 0;
	return strlist_add(scan->images, name.data);
}

static char *next_word(char **line)
{
	return strtok_r(NULL, WHITE_SPACE, line);
}

static int read_instruction(struct scan *scan, char *line)
{
	const char *verb = strtok_r(line, WHITE_SPACE, &line);
	char *word = verb ? next_word(&line) : NULL;

	for (; word && starts_with(word, "--"); word = next_word(&line))
		for (const char *option; (option = strsep(&word, ","));)
			if (starts_with(option += strspn(option, "-"), "from="))
				TRY(add_image(scan, option + strlen("from=")));
	for (; word && !scan->has_stage && strcasecmp(verb, "ARG") == 0; word = next_word(&line))
		TRY(declare_argument(scan, word));
	if (!word || strcasecmp(verb, "FROM") != 0)
		return 0;
	scan->has_stage = true;
	TRY(add_image(scan, word));
	return next_word(&line) && (word = next_word(&line)) ? strlist_add(&scan->stages, word) : 0;
}

/* If `line` opens a here-document, sets `*terminator` to the word that ends it. */
static int find_terminator(const char *line, char **terminator)
{
	const char *word = strstr(line, "<<");

	if (!word)
		return 0;
	word += 2 + strspn(word + 2, "-\"'");
	if (!is_one_of(*word, UPPER_CASE LOWER_CASE))
		return 0;
	*terminator = strndup(word, strspn(word, ALPHANUMERIC "_"));
	return *terminator ? 0 : -1;
}

static int read_directive(struct scan *scan, const char *comment)
{
	comment += strspn(comment, "# \t");
	if (scan->has_stage || strncasecmp(comment, "syntax", strlen("syntax")) != 0)
		return 0;
	comment += strlen("syntax");
	return comment[strspn(comment, " \t")] == '='
		       ? add_image(scan, comment + strspn(comment, " \t="))
		       : 0;
}

int dockerfile_base_images(const char *text, const struct strlist *arguments,
			   struct strlist *images)
{
	AUTO(scan_release) struct scan scan = { .arguments = arguments, .images = images };
	AUTO_FREE char *copy = strdup(text + utf8_bom_size(text, strlen(text)));
	AUTO_FREE char *terminator = NULL;
	AUTO_BUFFER struct buffer joined = { 0 };

	if (!copy)
		return -1;
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		size_t size = strlen(line);
		const char *start = line + strspn(line, WHITE_SPACE);

		while (size > 0 && is_one_of(line[size - 1], WHITE_SPACE))
			line[--size] = '\0';
		if (terminator) {
			if (strcmp(start, terminator) == 0)
				free(take_pointer(&terminator));
		} else if (*start == '#') {
			TRY(read_directive(&scan, start));
		} else if (size > 0 && line[size - 1] == '\\') {
			TRY(buffer_append(&joined, line, size - 1));
		} else if (size > 0) {
			TRY(buffer_append(&joined, line, size));
			TRY(find_terminator(joined.data, &terminator));
			TRY(read_instruction(&scan, joined.data));
			buffer_resize(&joined, 0);
		}
	}
	return 0;
}
