#include "workflow/repro/parse/dependency.h"

#include "data/repro/dependency_directories.list.h"
#include "fs/path.h"

static const char *const dependency_directories[] = { DATA_DEPENDENCY_DIRECTORIES };

static bool is_any(struct slice word, const char *const *list)
{
	for (; *list; list++)
		if (slice_is(word, *list))
			return true;
	return false;
}

/* Returns the path up to the package's name, which follows the innermost of the directories. */
static struct slice package_of_file(struct slice file)
{
	const char *end = file.at;

	/* Cargo's and Go's directories have the version in their names. */
	if (slice_find(file, "/registry/src/") && slice_ends(file, ".rs")) {
		struct slice rest = file;

		slice_skip_past(&rest, "/registry/src/");
		slice_skip_past(&rest, "/");
		return slice_before(rest, "/");
	}
	if (slice_find(file, "@v") && slice_ends(file, ".go"))
		return slice_before(file, "@v");
	for (size_t i = 0; i < ARRAY_SIZE(dependency_directories); i++)
		for (struct slice rest = file; slice_skip_past(&rest, dependency_directories[i]);) {
			struct slice name = rest;

			if (slice_starts(name, "@") || slice_starts(name, "github.com/"))
				slice_skip_past(&name, "/");
			name = slice_before(name, "/");
			end = slice_end(name) > end ? slice_end(name) : end;
		}
	return slice_between(file.at, end);
}

/* A class does not show its jar, so every root package counts, such as okio or org.json. */
static struct slice package_of_method(struct slice method)
{
	struct slice rest = method, word = slice_split(&rest, '.');

	if (!slice_find(rest, "."))
		return slice_of("");
	if (word.size == 2 || is_any(word, WORDS("com", "org", "net", "edu", "dev")))
		word = slice_split(&rest, '.');
	if (is_any(word, WORDS("apache", "eclipse", "github", "google")))
		word = slice_split(&rest, '.');
	return slice_between(method.at, slice_end(word));
}

static bool is_installed_library(struct slice module)
{
	return (slice_starts(module, "/usr/") || slice_starts(module, "/lib")) &&
	       slice_find(module, ".so");
}

struct slice frame_dependency(enum tool tool, const struct stack_frame *frame)
{
	if (frame->module && is_installed_library(slice_of(frame->module)))
		return slice_of(path_last_name(frame->module));
	if (tool == TOOL_JVM && frame->origin != FRAME_NATIVE)
		return package_of_method(stack_frame_name(frame));
	return package_of_file(slice_of(frame->file ? frame->file : ""));
}
