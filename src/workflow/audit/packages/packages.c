#include "workflow/audit/packages/packages.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "workflow/audit/packages/package_files.h"
#include "workflow/audit/packages/package_scan.h"
#include "json/text.h"

/*
 * Limits the names that packages provide besides their own. One past the limit satisfies no
 * dependency.
 */
#define MAX_ALIASES 100000U

/* Either `before` or `after` may be NULL. */
struct event {
	const struct package *before;
	const struct package *after;
	const char *declared_in;
	const struct package *needed_by;
};

struct package_diff {
	struct event *events;
	size_t count;
	/*
	 * For each manager, maps a name to the events that provide it. A name is removed once it is
	 * needed.
	 */
	json_t *providers[MANAGER_COUNT];
	size_t aliases;
	size_t *queue; /* declared events whose dependencies are to be followed */
	size_t queued;
};

static void package_diff_release(struct package_diff *diff)
{
	free(diff->events);
	free(diff->queue);
	for (size_t i = 0; i < MANAGER_COUNT; i++)
		json_decref(diff->providers[i]);
}

static const struct package *event_package(const struct event *event)
{
	return event->after ? event->after : event->before;
}

static int by_slot(const void *left, const void *right)
{
	const struct package *a = left;
	const struct package *b = right;
	const int order = strcmp(a->slot, b->slot);

	return order ? order : strcmp(a->version, b->version);
}

static int find_events(struct package_diff *diff, struct package_list lists[MOMENT_COUNT])
{
	const struct package_list *before = &lists[MOMENT_BEFORE];
	const struct package_list *after = &lists[MOMENT_AFTER];

	for (size_t i = 0; i < MOMENT_COUNT; i++)
		if (lists[i].count > 0)
			qsort(lists[i].items, lists[i].count, sizeof(*lists[i].items), by_slot);
	for (size_t b = 0, a = 0; b < before->count || a < after->count;) {
		struct event event = { 0 };
		int order = b == before->count ? 1 : -1;

		if (b < before->count && a < after->count)
			order = strcmp(before->items[b].slot, after->items[a].slot);
		event.before = order <= 0 ? &before->items[b++] : NULL;
		event.after = order >= 0 ? &after->items[a++] : NULL;
		if (order == 0 && strcmp(event.before->version, event.after->version) == 0)
			continue;
		if (!ARRAY_ADD(diff->events, diff->count))
			return -1;
		diff->events[diff->count - 1] = event;
	}
	return 0;
}

/* A system package's key is its name, and that of any other the path of its record. */
static json_t *index_packages(const struct package_diff *diff, const struct strlist *secrets)
{
	AUTO_JSON json_t *index = json_object();

	for (size_t i = 0; i < diff->count; i++) {
		const struct package *package = event_package(&diff->events[i]);

		if (json_object_set_new_nocheck(
			    index,
			    is_system_manager(package->manager) ? package->name : package->path,
			    json_pack("{ss so so}", "manager", manager_name(package->manager),
				      "name", json_masked_text(package->name, secrets), "version",
				      json_masked_text(package->version, secrets))) < 0)
			return NULL;
	}
	return take_pointer(&index);
}

/* Node and Python packages that a system package installs are part of it, and are not listed. */
static int mark_files(struct package_diff *diff, struct changes *changes,
		      const struct strlist *secrets, struct vitro_error *err)
{
	AUTO_JSON json_t *new_records = json_object();
	size_t kept = 0;

	changes->packages = index_packages(diff, secrets);
	if (!changes->packages)
		return error_no_memory(err);
	TRY(mark_system_files(changes, err));
	for (size_t i = 0; i < diff->count; i++) {
		const struct package *package = event_package(&diff->events[i]);

		if (!diff->events[i].before &&
		    json_object_set_nocheck(new_records, package->path, json_true()) < 0)
			return error_no_memory(err);
		if (is_system_manager(package->manager) || !is_packaged(changes, package->path))
			diff->events[kept++] = diff->events[i];
	}
	diff->count = kept;
	return mark_language_files(changes, new_records, err);
}

static const char *next_name(const struct buffer *names, const char *name)
{
	name = name ? strchr(name, '\0') + 1 : names->data;
	return name && name < names->data + names->size ? name : NULL;
}

/* Whether the package is a tool that came with a virtual environment which the command created. */
static bool came_with_venv(const struct package *package, const struct change_set *set)
{
	const char *lib = NULL;

	if (package->manager != MANAGER_PIP ||
	    !matches_any_nocase(package->provides.data, "pip setuptools wheel pkg-resources"))
		return false;
	for (const char *at = package->path; (at = strstr(at, "/lib")); at++)
		lib = at;
	if (lib) {
		AUTO_FREE char *path =
			format_text("%.*s/pyvenv.cfg", (int)(lib - package->path), package->path);

		return path && change_list_find(&set->now, path, strlen(path)) &&
		       !change_list_find(&set->before, path, strlen(path));
	}
	return false;
}

static int add_provider(struct package_diff *diff, size_t index)
{
	const struct package *package = event_package(&diff->events[index]);
	json_t **providers = &diff->providers[package->manager];

	if (!*providers)
		*providers = json_object();
	for (const char *name = NULL; (name = next_name(&package->provides, name));) {
		if (name != package->provides.data && diff->aliases++ >= MAX_ALIASES)
			break;
		if (!json_object_get(*providers, name))
			TRY(json_object_set_new_nocheck(*providers, name, json_array()));
		TRY(json_array_append_new(json_object_get(*providers, name),
					  json_integer((json_int_t)index)));
	}
	return 0;
}

static void follow_dependencies(struct package_diff *diff, const struct package *package)
{
	json_t *providers = diff->providers[package->manager];

	for (const char *need = NULL; (need = next_name(&package->needs, need));) {
		const json_t *found = json_object_get(providers, need);

		for (size_t i = 0; i < json_array_size(found); i++) {
			const size_t index = (size_t)json_integer_value(json_array_get(found, i));
			struct event *event = &diff->events[index];

			if (event->needed_by)
				continue;
			event->needed_by = package;
			diff->queue[diff->queued++] = index;
		}
		json_object_del(providers, need);
	}
}

/*
 * Dependencies are followed only through packages that changed. A package that was already
 * installed had its dependencies, and a README that mentions apt must not declare everything that
 * apt recommends.
 */
static int find_declared(struct package_diff *diff, const struct declarations *declarations,
			 const struct change_set *set)
{
	diff->queue = calloc(diff->count + 1, sizeof(*diff->queue));
	if (!diff->queue)
		return -1;
	for (size_t i = 0; i < diff->count; i++) {
		struct event *event = &diff->events[i];
		const struct package *package = event_package(event);

		/*
		 * Only its own name counts, because any package can claim to provide a declared
		 * name.
		 */
		event->declared_in =
			declarations_find_package(declarations, package->manager, package->name);
		if (!event->declared_in && came_with_venv(package, set))
			event->declared_in = "venv";
		if (event->declared_in)
			diff->queue[diff->queued++] = i;
		else
			TRY(add_provider(diff, i));
	}
	for (size_t i = 0; i < diff->queued; i++) {
		const struct event *event = &diff->events[diff->queue[i]];

		if (event->after)
			follow_dependencies(diff, event->after);
		if (event->before)
			follow_dependencies(diff, event->before);
	}
	return 0;
}

static json_t *masked_or_null(const struct strlist *secrets, const char *text)
{
	return text ? json_masked_text(text, secrets) : json_null();
}

static json_t *event_to_json(const struct event *event, const struct strlist *secrets)
{
	const struct package *package = event_package(event);
	const bool is_changed = event->after && event->before;
	AUTO_FREE char *chain =
		event->needed_by ? format_text("dependency of %s", event->needed_by->name) : NULL;
	const char *reason = event->needed_by ? chain : event->declared_in;

	if (event->needed_by && !chain)
		return NULL;
	return json_pack("{ss so so ss so sb so so}", "manager", manager_name(package->manager),
			 "name", masked_or_null(secrets, package->name), "version",
			 masked_or_null(secrets, package->version), "change",
			 is_changed	? "changed"
			 : event->after ? "installed"
					: "removed",
			 "previous_version",
			 masked_or_null(secrets, is_changed ? event->before->version : NULL),
			 "declared", reason != NULL, "declared_by", masked_or_null(secrets, reason),
			 "path", masked_or_null(secrets, package->path));
}

/* npm may install the same package in several directories. */
static bool is_duplicate(const struct event *event, const struct event *last)
{
	const struct package *a = event_package(event);
	const struct package *b = event_package(last);

	return a->manager == MANAGER_NPM && b->manager == MANAGER_NPM && !event->before &&
	       !last->before && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->version, b->version) == 0;
}

static int add_rows(const struct package_diff *diff, const struct strlist *secrets, json_t *report)
{
	json_t *rows = json_array();

	TRY(json_object_set_new(report, "packages", rows));
	for (size_t i = 0; i < diff->count; i++)
		if (i == 0 || !is_duplicate(&diff->events[i], &diff->events[i - 1]))
			TRY(json_array_append_new(rows, event_to_json(&diff->events[i], secrets)));
	return 0;
}

static int add_gaps(const struct package_scan *scan, struct strlist *gaps)
{
	if (scan->unread_count > 0)
		TRY(strlist_take(gaps,
				 format_text("Package records that are damaged, too large or too "
					     "many were not read (%zu of them).",
					     scan->unread_count)));
	if (scan->lost_directory_count > 0)
		TRY(strlist_add(gaps,
				"A whole directory of the image's packages was removed, and they "
				"are not listed one by one."));
	return 0;
}

int packages_report(struct changes *changes, const struct declarations *declarations,
		    const struct strlist *secrets, json_t *report, struct strlist *gaps,
		    struct vitro_error *err)
{
	AUTO(package_scan_release) struct package_scan scan = { 0 };
	AUTO(package_diff_release) struct package_diff diff = { 0 };

	TRY(package_scan_run(&scan, changes, err));
	if (find_events(&diff, scan.lists) < 0)
		return error_no_memory(err);
	TRY(mark_files(&diff, changes, secrets, err));
	if (find_declared(&diff, declarations, &changes->set) < 0 ||
	    add_rows(&diff, secrets, report) < 0 || add_gaps(&scan, gaps) < 0)
		return error_no_memory(err);
	return 0;
}
