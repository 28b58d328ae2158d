#include "workflow/project/selection.h"

#include "fs/path.h"

static bool covers(const char *directory, const char *path)
{
	return !*directory || path_is_within(path, directory);
}

int selection_add(struct vitro_changes *changes, const char *given, struct vitro_error *err)
{
	const struct project *project = &changes->project;
	AUTO_FREE char *path = path_clean(project->source, given);
	const char *top = project->source;
	char *rest;

	if (!path)
		return error_no_memory(err);
	if (given[0] == '/' && !path_is_within(path, top))
		top = project->target;
	if (!*given || !path_is_within(path, top))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not in the project %s",
					   given, project->source),
				 err, "a relative path starts from the top of the project");
	rest = path + strlen(top);
	if (strlist_add(&changes->named, rest + (*rest == '/')) < 0)
		return error_no_memory(err);
	while (rest)
		if (is_git_name(strsep(&rest, "/")))
			return error_set(err, VITRO_E_REFUSED,
					 "'%s' is part of a repository, and is never applied",
					 given);
	return 0;
}

bool selection_has(const struct strlist *named, const char *path, bool is_directory)
{
	for (size_t i = 0; i < named->count; i++)
		if (covers(named->items[i], path) ||
		    (is_directory && covers(path, named->items[i])))
			return true;
	return named->count == 0;
}

/* To name an ignored directory is to name all in it. To name any other leaves the rules in force.
 */
static int host_skips(struct vitro_changes *changes, const char *path, bool is_directory,
		      bool is_in_base, struct vitro_error *err)
{
	int status;

	if (is_directory && (status = ignore_is_repository(&changes->rules, path, err)) != 0)
		return status;
	if ((status = ignore_matches(&changes->rules, path, is_directory, err)) <= 0)
		return status;
	for (size_t i = 0; i < changes->named.count; i++) {
		const char *named = changes->named.items[i];

		if (covers(path, named))
			return 0;
		if (*named && covers(named, path) &&
		    (status = ignore_matches(&changes->rules, named, true, err)) != 0)
			return status < 0 ? status : 0;
	}
	TRY(status = is_in_base ? ignore_is_tracked(&changes->rules, path, err) : 0);
	return !status;
}

/* The sandbox's rules hide only what is new: the host has no such path, and neither tracks it. */
static int sandbox_skips(struct vitro_changes *changes, struct sandbox_ignore *own_rules,
			 const char *path, bool is_directory, struct vitro_error *err)
{
	AUTO_FREE char *on_host = NULL;
	struct stat st;
	int is_tracked;

	if (!sandbox_ignore_matches(own_rules, path, is_directory))
		return 0;
	for (size_t i = 0; i < changes->named.count; i++) {
		const char *named = changes->named.items[i];

		if (covers(path, named) ||
		    (covers(named, path) && sandbox_ignore_matches(own_rules, named, true)))
			return 0;
	}
	if (!(on_host = project_path(changes->project.source, path)))
		return error_no_memory(err);
	if (lstat(on_host, &st) == 0)
		return 0;
	TRY(is_tracked = ignore_is_tracked(&changes->rules, path, err));
	if (!is_tracked)
		TRY(is_tracked = sandbox_ignore_is_tracked(own_rules, path, err));
	return !is_tracked;
}

int selection_skips(struct vitro_changes *changes, struct sandbox_ignore *own_rules,
		    const char *path, bool is_directory, bool is_in_base, struct vitro_error *err)
{
	int skips = host_skips(changes, path, is_directory, is_in_base, err);

	if (is_in_base)
		return skips;
	if (!skips)
		skips = sandbox_skips(changes, own_rules, path, is_directory, err);
	if (skips > 0 && strlist_add(&changes->ignored, path) < 0)
		return error_no_memory(err);
	return skips;
}
