/* Finds the new programs that a shell would run in place of another of the same name. */
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/common_programs.list.h"
#include "fs/path.h"
#include "workflow/audit/collect/locations.h"

#define MAX_PROGRAMS 10000U
#define MAX_DIRECTORIES 32U

static const struct {
	const char *names, *packages;
} common_programs[] = { DATA_COMMON_PROGRAMS };

/* A user's shell or package manager puts these before the system's directories. */
static const char *const user_directories[] = {
	"~/bin",      "~/.bin",	   "~/.local/bin",	  "~/.*/bin",
	"~/.*/shims", "~/go/bin",  "~/.local/share/pnpm", "*/node_modules/.bin",
	"*venv/bin",  "*/env/bin",
};

struct lookup {
	struct audit_observations *observed;
	struct strlist directories; /* of PATH, in order */
	struct strlist others;	    /* paths at which a shadowed program may be */
	struct strlist programs;    /* the new program for each of `others` */
};

static void lookup_release(struct lookup *lookup)
{
	strlist_release(&lookup->directories);
	strlist_release(&lookup->others);
	strlist_release(&lookup->programs);
}

static int split_path(struct lookup *lookup)
{
	const struct audit_sandbox *sandbox = lookup->observed->sandbox;
	const char *own = env_get(&sandbox->config.settings.env, "PATH");
	AUTO_FREE char *list = format_text("%s:" DEFAULT_PATH, own ? own : DEFAULT_PATH);

	for (char *rest = list; rest && lookup->directories.count < MAX_DIRECTORIES;) {
		AUTO_FREE char *directory = path_clean(sandbox->workdir, strsep(&rest, ":"));

		if (!directory)
			return -1;
		if (!strlist_has(&lookup->directories, directory))
			TRY(strlist_add(&lookup->directories, directory));
	}
	return list ? 0 : -1;
}

/* Returns the index of the first directory of PATH that comes after this one, or -1 if none can. */
static int first_later(const struct lookup *lookup, const char *directory)
{
	for (size_t i = 0; i < lookup->directories.count; i++)
		if (strcmp(lookup->directories.items[i], directory) == 0)
			return (int)i + 1;
	return LOCATION_MATCHES(lookup->observed->sandbox, directory, user_directories) ? 0 : -1;
}

/* Returns the packages that may install a program of this name, or NULL if it is not common. */
static const char *rightful_packages(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_programs); i++)
		if (matches_any_nocase(name, common_programs[i].names))
			return common_programs[i].packages;
	return NULL;
}

static int record(const struct lookup *lookup, const char *program, const char *other)
{
	json_t **shadows = &lookup->observed->shadows;

	if (!*shadows)
		*shadows = json_object();
	if (json_object_get(*shadows, program))
		return 0;
	return json_object_set_new_nocheck(*shadows, program, json_string_nocheck(other));
}

/* /bin and /sbin are usually links to the directories in /usr. */
static bool is_same_directory(const char *directory, const char *other)
{
	return starts_with(directory, "/usr/") && strcmp(directory + strlen("/usr"), other) == 0;
}

static int add_program(struct lookup *lookup, const struct file_change *change)
{
	const struct change_set *set = &lookup->observed->changes.set;
	const char *name = path_last_name(change->path), *packages = rightful_packages(name);
	AUTO_FREE char *directory = path_clean(change->path, "..");
	const int first = directory ? first_later(lookup, directory) : -1;

	if (first < 0)
		return directory ? 0 : -1;
	/* It is ordinary to install a package's commands although the system has them too. */
	if (change->is_packaged && (!change->package || !packages ||
				    matches_any_nocase(text_at(change->package, "name"), packages)))
		return 0;
	if (packages && (first == 0 || change->is_packaged) &&
	    !is_system_family(text_at(change->package, "manager")))
		return record(lookup, change->path, name);
	for (size_t i = (size_t)first; i < lookup->directories.count; i++) {
		const char *later = lookup->directories.items[i];
		AUTO_FREE char *other = path_clean(later, name);
		AUTO_FREE char *merged = other ? format_text("/usr%s", other) : NULL;

		if (!merged)
			return -1;
		if (is_same_directory(directory, later) ||
		    change_set_find(set, other, strlen(other)) ||
		    change_set_find(set, merged, strlen(merged)))
			continue;
		TRY(strlist_add(&lookup->others, other));
		TRY(strlist_add(&lookup->programs, change->path));
	}
	return 0;
}

static int note_existing(void *context, const struct content *content)
{
	const struct lookup *lookup = context;

	return record(lookup, lookup->programs.items[content->index],
		      lookup->others.items[content->index]);
}

static bool is_program(const struct file_change *change)
{
	return S_ISLNK(change->after.mode) ||
	       (S_ISREG(change->after.mode) && (change->after.mode & 0111));
}

int observe_path_programs(struct audit_observations *observed)
{
	AUTO(lookup_release) struct lookup lookup = { .observed = observed };
	const struct change_set *set = &observed->changes.set;
	struct contents_query query = { { .max_total = 1 }, note_existing, &lookup };
	struct vitro_error problem;

	TRY(split_path(&lookup));
	for (size_t i = 0; i < set->count; i++) {
		if (lookup.others.count >= (size_t)MAX_PROGRAMS * MAX_DIRECTORIES)
			return observations_add_gap(
				observed, COVERAGE_FILES, true,
				"it put too many programs on PATH to check them");
		if (is_program(&set->items[i]))
			TRY(add_program(&lookup, &set->items[i]));
	}
	query.request.paths = lookup.others;
	if (changes_read(&observed->changes, MOMENT_AFTER, &query, &problem) == 0)
		return 0;
	return problem.cause == ENOMEM ? -1
				       : observations_add_gap(observed, COVERAGE_FILES, false, "%s",
							      problem.message);
}

const char *path_program_shadows(const struct audit_observations *observed,
				 const struct file_change *change)
{
	return json_string_value(json_object_get(observed->shadows, change->path));
}
