#include "workflow/audit/packages/declarations.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/packages/toml_scan.h"
#include "json/io.h"
#include "json/text.h"

#define MAX_NAMES 100000U
#define MAX_NAME_LENGTH 256U
#define WORD_LETTERS ALPHANUMERIC "-_.+@/"

/* The file that is being read. */
struct source {
	struct declarations *declarations;
	const char *file;
};

void declarations_release(struct declarations *declarations)
{
	for (size_t i = 0; i < MANAGER_COUNT; i++)
		json_decref(declarations->packages[i]);
	json_decref(declarations->words);
	json_decref(declarations->last_file);
	*declarations = (struct declarations){ 0 };
}

static int add_name(const struct source *source, json_t **names, const struct buffer *name)
{
	json_t **file = &source->declarations->last_file;

	if (!*names)
		*names = json_object();
	if (name->size == 0 || name->size > MAX_NAME_LENGTH || json_object_get(*names, name->data))
		return 0;
	if (json_object_size(*names) == MAX_NAMES) {
		source->declarations->is_cut = true;
		return 0;
	}
	if (!*file || strcmp(json_string_value(*file), source->file) != 0) {
		json_decref(*file);
		*file = json_string_nocheck(source->file);
	}
	return json_object_set_nocheck(*names, name->data, *file);
}

static int add_package(const struct source *source, enum package_manager manager, const char *name,
		       size_t size)
{
	AUTO_BUFFER struct buffer key = { 0 };

	TRY(package_key(manager, name, size, &key));
	return add_name(source, &source->declarations->packages[manager], &key);
}

int declarations_add(struct declarations *declarations, enum package_manager manager,
		     const char *name, size_t size, const char *file)
{
	return add_package(&(struct source){ declarations, file }, manager, name, size);
}

static int lower_case(const char *text, size_t size, struct buffer *out)
{
	TRY(buffer_append(out, text, size));
	for (size_t i = 0; i < size; i++)
		out->data[i] = ascii_lower(out->data[i]);
	return 0;
}

static int add_word(const struct source *source, const char *word, size_t size)
{
	AUTO_BUFFER struct buffer key = { 0 };

	/* Strip sentence punctuation and Markdown emphasis. */
	while (size > 0 && is_one_of(word[size - 1], "._-"))
		size--;
	for (; size > 0 && *word == '_'; size--)
		word++;
	TRY(lower_case(word, size, &key));
	TRY(add_name(source, &source->declarations->words, &key));
	/*
	 * Only pip treats several spellings as one name, so the normalized form is added only for
	 * pip.
	 */
	return key.size > 0 && strpbrk(key.data, "._")
		       ? add_package(source, MANAGER_PIP, word, size)
		       : 0;
}

static size_t span_before(const char *text, size_t size, const char *stops)
{
	size_t length = 0;

	while (length < size && !is_one_of(text[length], stops))
		length++;
	return length;
}

/* A word may be NAME@VERSION, @SCOPE/NAME, a path, "this/that", or the file of a package. */
static int read_word(const struct source *source, const char *word, size_t size)
{
	if (*word == '@')
		return add_word(source, word, 1 + span_before(word + 1, size - 1, "@"));
	for (size_t at = 0, length; at < size; at += length + 1) {
		const char *part = word + at;
		const char *deb;

		length = span_before(part, size - at, "/");
		deb = memmem(part, length, ".deb", 4);
		TRY(add_word(source, part,
			     deb ? span_before(part, (size_t)(deb - part), "_")
				 : span_before(part, length, "@")));
	}
	return 0;
}

static int read_prose(const struct source *source, const char *text)
{
	for (size_t size; *(text += strcspn(text, WORD_LETTERS)); text += size) {
		/* The parts of a URL declare nothing. */
		const bool is_url = starts_with(text, "//");

		size = is_url ? strcspn(text, WHITE_SPACE "\"'`<>)]|") : strspn(text, WORD_LETTERS);
		if (!is_url)
			TRY(read_word(source, text, size));
	}
	return 0;
}

/* The range "npm:NAME@VERSION" installs that package under another name. */
static int add_npm_dependency(const struct source *source, const char *name, const char *range)
{
	if (range && starts_with(range, "npm:") && range[4])
		TRY(add_package(source, MANAGER_NPM, range + 4, 1 + strcspn(range + 5, "@")));
	return add_package(source, MANAGER_NPM, name, strlen(name));
}

static int read_package_json(const struct source *source, const char *text)
{
	static const char *const lists[] = { "dependencies", "devDependencies",
					     "optionalDependencies", "peerDependencies" };
	AUTO_JSON json_t *manifest = json_read(text, strlen(text), 0, NULL);
	const char *name = json_string_value(json_object_get(manifest, "name"));
	json_t *value;

	if (!manifest)
		return errno == ENOMEM ? -1 : 1;
	if (name)
		TRY(add_package(source, MANAGER_NPM, name, strlen(name)));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_object_foreach (json_object_get(manifest, lists[i]), name, value)
			TRY(add_npm_dependency(source, name, json_string_value(value)));
	json_object_foreach (json_object_get(manifest, "engines"), name, value)
		TRY(add_word(source, name, strlen(name)));
	return 0;
}

/* A requirement starts with the name, or is a path or URL that contains it. */
static int add_requirement(const struct source *source, const char *text)
{
	const char *start = text + strspn(text, WHITE_SPACE);
	const size_t size = requirement_name_size(start);
	const char *egg = strstr(start, "#egg=");
	const char *wheel = strstr(start, ".whl");

	if (*start == '#')
		return 0;
	if (egg)
		return add_package(source, MANAGER_PIP, egg + 5, requirement_name_size(egg + 5));
	if (is_one_of(*start, ALPHANUMERIC) && !is_one_of(start[size], ":/+") &&
	    (!wheel || wheel > start + size))
		return add_package(source, MANAGER_PIP, start, size);
	if (!wheel)
		return 0;
	while (wheel > start && !is_one_of(wheel[-1], "/\\ \t"))
		wheel--;
	return add_package(source, MANAGER_PIP, wheel, strcspn(wheel, "-"));
}

static int read_requirements(const struct source *source, const char *text)
{
	AUTO_FREE char *copy = strdup(text);

	for (char *rest = copy; rest;)
		TRY(add_requirement(source, strsep(&rest, "\n")));
	return copy ? 0 : -1;
}

static int add_toml_value(void *context, const char *table, const char *key, const char *string)
{
	static const char keyed[] = "tool.poetry.*dependencies packages dev-packages";
	static const char listed[] =
		"project.name project.dependencies "
		"project.optional-dependencies* dependency-groups.* "
		"build-system.requires tool.poetry.name tool.*dev-dependencies* "
		"tool.hatch.envs.*dependencies";
	AUTO_FREE char *path = NULL;

	if (matches_any_nocase(table, keyed))
		return string ? 0 : add_package(context, MANAGER_PIP, key, strlen(key));
	if (!string)
		return 0;
	path = format_text("%s%s%s", table, *table ? "." : "", key);
	if (!path)
		return -1;
	return matches_any_nocase(path, listed) ? add_requirement(context, string) : 0;
}

static int read_toml(const struct source *source, const char *text)
{
	struct source context = *source;

	return toml_scan(text, add_toml_value, &context);
}

/* Reads only the project's own name. Its installed record then lists its dependencies. */
static int read_setup(const struct source *source, const char *text)
{
	for (const char *at = text; (at = strstr(at, "name")); at++) {
		const char *value = at + 4 + strspn(at + 4, " \t");

		if ((at > text && !is_one_of(at[-1], WHITE_SPACE "(,")) || *value++ != '=')
			continue;
		value += strspn(value, " \t\"'");
		TRY(add_package(source, MANAGER_PIP, value, requirement_name_size(value)));
	}
	return 0;
}

int declarations_read(struct declarations *declarations, const char *file, const char *text)
{
	static const struct {
		const char *names;
		int (*read)(const struct source *source, const char *text);
	} readers[] = {
		{ "package.json", read_package_json },
		{ "*requirements*.txt *requirements*.in", read_requirements },
		{ "pyproject.toml pipfile", read_toml },
		{ "setup.py setup.cfg", read_setup },
		{ "readme readme.* skill.md", read_prose },
	};
	const struct source source = { declarations, file };

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (matches_any_nocase(path_last_name(file), readers[i].names))
			return readers[i].read(&source, text);
	if (matches_any_nocase(file, "requirements/*.txt */requirements/*.txt"))
		return read_requirements(&source, text);
	return 0;
}

static const char *find_word(const struct declarations *declarations, const char *word)
{
	AUTO_BUFFER struct buffer key = { 0 };

	if (lower_case(word, strlen(word), &key) < 0)
		return NULL;
	return json_string_value(json_object_get(declarations->words, buffer_text(&key)));
}

const char *declarations_find_package(const struct declarations *declarations,
				      enum package_manager manager, const char *name)
{
	AUTO_BUFFER struct buffer key = { 0 };
	const json_t *file;

	if (package_key(manager, name, strlen(name), &key) < 0)
		return NULL;
	file = json_object_get(declarations->packages[manager], buffer_text(&key));
	return file ? json_string_value(file) : find_word(declarations, buffer_text(&key));
}

const char *declarations_find_program(const struct declarations *declarations, const char *program)
{
	const char *file = NULL;

	for (enum package_manager manager = 0; manager < MANAGER_COUNT && !file; manager++)
		file = declarations_find_package(declarations, manager, path_last_name(program));
	return file;
}
