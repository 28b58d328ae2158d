#include "workflow/project/holds.h"

#include <limits.h>

#include "fs/path.h"
#include "project/auto_run.h"

/* The kernel's own limit. */
#define MAX_LINKS 40

/* Follows a link through the project as it would be afterwards. */
struct resolver {
	const struct vitro_changes *changes;
	const char **reasons;
	struct buffer at; /* absolute, and without symbolic links */
	char *rest;	  /* the components that remain */
};

static void resolver_release(struct resolver *resolver)
{
	buffer_release(&resolver->at);
	free(resolver->rest);
}

/* Where a/../b leads depends on whether `a` is a link, which a later apply can change. */
static bool climbs_after_name(const char *target)
{
	bool has_name = false;

	for (size_t size; *(target += strspn(target, "/")); target += size) {
		const size_t dots = strspn(target, ".");

		size = strcspn(target, "/");
		if (size == 2 && dots == 2 && has_name)
			return true;
		has_name |= size > 2 || dots < size;
	}
	return false;
}

static void drop_last_name(struct buffer *path)
{
	buffer_resize(path, (size_t)(strrchr(path->data, '/') - path->data));
}

/* Sets `target` if `at` is a link. Returns 1 if it is one that cannot be trusted. */
static int read_link(const struct resolver *resolver, bool is_first, char **target)
{
	const struct vitro_changes *changes = resolver->changes;
	const struct project_change *change =
		changes_find(changes, resolver->at.data + strlen(changes->project.source) + 1);
	char text[PATH_MAX];
	ssize_t size;

	if (!change) {
		size = readlink(resolver->at.data, text, sizeof(text));
		return size < 0 || (*target = strndup(text, (size_t)size)) ? 0 : -1;
	}
	if (!is_first && resolver->reasons[change - changes->items])
		return 1;
	if (!S_ISLNK(change->new.mode))
		return 0;
	*target = strndup(change->new.data, change->new.size);
	return *target ? climbs_after_name(*target) : -1;
}

/* Returns 1 if the link that is `at` leads out, and otherwise puts its target before the rest. */
static int follow(struct resolver *resolver, const char *target, const char *rest)
{
	const char *source = resolver->changes->project.source;
	char *joined;

	drop_last_name(&resolver->at);
	if (target[0] == '/') {
		if (!path_is_within(target, source))
			return 1;
		target += strlen(source);
		buffer_resize(&resolver->at, strlen(source));
	}
	joined = format_text("%s/%s", target, rest ? rest : "");
	free(resolver->rest);
	resolver->rest = joined;
	return joined ? 0 : -1;
}

/* Returns 1 if the link at `path` leads out of the project or into a .git, and otherwise 0. */
static int leaves_project(const struct vitro_changes *changes, const char **reasons,
			  const char *path)
{
	AUTO(resolver_release)
	struct resolver resolver = { .changes = changes, .reasons = reasons };
	char *rest = NULL;
	int links = 0;

	TRY(buffer_printf(&resolver.at, "%s/%s", changes->project.source, path));
	for (const char *name = path_last_name(path); name;) {
		AUTO_FREE char *target = NULL;
		int status = is_git_name(name) ? 1 : read_link(&resolver, links == 0, &target);

		if (status == 0 && target)
			status = ++links > MAX_LINKS ? 1 : follow(&resolver, target, rest);
		if (status != 0)
			return status;
		if (target)
			rest = resolver.rest;
		while ((name = strsep(&rest, "/")) && strspn(name, ".") == strlen(name) &&
		       strlen(name) <= 2) {
			if (strlen(name) < 2)
				continue;
			if (resolver.at.size == strlen(changes->project.source))
				return 1;
			drop_last_name(&resolver.at);
		}
		if (name)
			TRY(buffer_printf(&resolver.at, "/%s", name));
	}
	return 0;
}

static const char *reason_by_path(const struct vitro_changes *changes, const struct auto_run *own,
				  const struct project_change *change)
{
	if (path_is_within_any(change->path, &changes->project.left_out))
		return "the host's file was left out of the sandbox";
	return (S_ISLNK(change->new.mode) ? auto_run_link_reason : auto_run_reason)(own,
										    change->path);
}

int holds_find(const struct vitro_changes *changes, const char ***reasons, struct vitro_error *err)
{
	AUTO_FREE const char **found = calloc(changes->count + 1, sizeof(*found));
	AUTO_AUTO_RUN struct auto_run own = { 0 };

	if (!found)
		return error_no_memory(err);
	if (changes->count > 0)
		TRY(auto_run_load(&own, changes->project.source, err));
	for (size_t i = 0; i < changes->count; i++)
		if (!strlist_has(&changes->named, changes->items[i].path))
			found[i] = reason_by_path(changes, &own, &changes->items[i]);
	for (size_t i = 0; i < changes->count; i++) {
		const struct project_change *change = &changes->items[i];
		int leaves;

		if (found[i] || !S_ISLNK(change->new.mode) ||
		    strlist_has(&changes->named, change->path))
			continue;
		if ((leaves = leaves_project(changes, found, change->path)) < 0)
			return error_no_memory(err);
		if (leaves)
			found[i] = "a symbolic link that can lead out of the project's files";
	}
	*reasons = take_pointer(&found);
	return 0;
}
