#include "workflow/audit/packages/package_records.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text/ascii.h"
#include "base/text/slice.h"
#include "fs/path.h"
#include "json/io.h"
#include "json/text.h"

#define MAX_NAME_LENGTH 512
/* Every package in a database holds a copy of the database's path. */
#define MAX_DATABASE_PATH_LENGTH 1024

/* The fields of a stanza that matter. Each format has its own names for them. */
struct format {
	const char *name;
	const char *version;
	const char *variant; /* tells apart installed packages of one name */
	const char *status;
	const char *provides;
	const char *needs[3];
	const char *separators; /* between the entries of a list */
};

static const struct format formats[MANAGER_COUNT] = {
	[MANAGER_APK] = { .name = "P:",
			  .version = "V:",
			  .provides = "p:",
			  .needs = { "D:" },
			  .separators = " " },
	[MANAGER_DPKG] = { .name = "Package:",
			   .version = "Version:",
			   .variant = "Architecture:",
			   .status = "Status:",
			   .provides = "Provides:",
			   .needs = { "Depends:", "Pre-Depends:", "Recommends:" },
			   .separators = ",|" },
	[MANAGER_PIP] = { .name = "Name:",
			  .version = "Version:",
			  .needs = { "Requires-Dist:" },
			  .separators = "" },
};

void package_release(struct package *package)
{
	free(package->name);
	free(package->version);
	free(package->path);
	free(package->slot);
	buffer_release(&package->needs);
	buffer_release(&package->provides);
}

void package_list_release(struct package_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		package_release(&list->items[i]);
	free(list->items);
	*list = (struct package_list){ 0 };
}

const char *manager_name(enum package_manager manager)
{
	static const char *const names[MANAGER_COUNT] = { "apk", "dpkg", "npm", "pip" };

	return names[manager];
}

bool is_system_family(const char *name)
{
	return strcmp(name, "dpkg") == 0 || strcmp(name, "apk") == 0;
}

/* Only pip normalizes names. To npm, a-b and a.b are different packages. */
int package_key(enum package_manager manager, const char *name, size_t size, struct buffer *key)
{
	if (manager != MANAGER_PIP)
		return buffer_append(key, name, size);
	for (size_t i = 0; i < size; i++) {
		const char letter = ascii_lower(name[i]);

		if (!is_one_of(letter, "-_."))
			TRY(buffer_append(key, &letter, 1));
		else if (i == 0 || !is_one_of(name[i - 1], "-_."))
			TRY(buffer_append(key, "-", 1));
	}
	return 0;
}

size_t requirement_name_size(const char *requirement)
{
	return strspn(requirement, ALPHANUMERIC "-_.");
}

/* Packages ship other manifests as test data, so only a chain of package directories counts. */
static bool is_npm_directory(const char *directory, const char *end)
{
	const char *at =
		memmem(directory, (size_t)(end - directory), NODE_MODULES, strlen(NODE_MODULES));

	while (at && (size_t)(end - at) > strlen(NODE_MODULES) && starts_with(at, NODE_MODULES)) {
		const char *name = at + strlen(NODE_MODULES);
		const bool is_store = starts_with(name, ".pnpm/");

		if (*name == '.' && !is_store)
			return false;
		at = strchrnul(name, '/');
		if ((*name == '@' || is_store) && at >= end)
			return false;
		if (*name == '@' || is_store)
			at = strchrnul(at + 1, '/');
		if (at == end)
			return !is_store;
	}
	return false;
}

/*
 * An .egg-info elsewhere is left over from a build, and a vendored package is part of its parent.
 */
static bool is_python_record(const char *path, const char *record)
{
	if (strcmp(record, "METADATA") == 0)
		return ends_with(path, ".dist-info/METADATA") && !strstr(path, "/_vendor/") &&
		       fnmatch("*-packages/*/*/METADATA", path, 0) != 0;
	return strcmp(record, "PKG-INFO") == 0 &&
	       fnmatch("*-packages/*.egg-info/PKG-INFO", path, 0) == 0 &&
	       fnmatch("*-packages/*/*/PKG-INFO", path, 0) != 0;
}

int package_record_manager(const char *path)
{
	const char *name = path_last_name(path);

	if (strcmp(name, "package.json") == 0)
		return name > path && is_npm_directory(path, name - 1) ? MANAGER_NPM : -1;
	/* Inside a package, a dpkg or apk database is test data. */
	if (strstr(path, "/node_modules/") || strstr(path, "/site-packages/"))
		return is_python_record(path, name) ? MANAGER_PIP : -1;
	if (ends_with(path, "/dpkg/status"))
		return MANAGER_DPKG;
	if (ends_with(path, "/apk/db/installed"))
		return MANAGER_APK;
	return is_python_record(path, name) ? MANAGER_PIP : -1;
}

const char *package_record_in_directory(const char *directory)
{
	if (ends_with(directory, ".dist-info"))
		return "METADATA";
	if (ends_with(directory, ".egg-info"))
		return "PKG-INFO";
	return is_npm_directory(directory, strchr(directory, '\0')) ? "package.json" : NULL;
}

static int add_name(struct buffer *names, enum package_manager manager, struct slice name)
{
	if (name.size == 0)
		return 0;
	TRY(package_key(manager, name.at, name.size, names));
	return buffer_append(names, "", 1);
}

/* Takes ownership of the contents of `package`. Only one version can be installed at `location`. */
static int add_package(struct package_list *list, struct package *package, struct slice name,
		       struct slice version, struct slice location, const char *path)
{
	AUTO_BUFFER struct buffer others = package->provides;
	struct package *added;

	package->provides = (struct buffer){ 0 };
	if (name.size == 0 || name.size > MAX_NAME_LENGTH || version.size > MAX_NAME_LENGTH ||
	    list->count == PACKAGES_MAX)
		return 0;
	TRY(add_name(&package->provides, package->manager, name));
	TRY(buffer_append(&package->provides, buffer_text(&others), others.size));
	package->name = strndup(name.at, name.size);
	package->version = strndup(version.size ? version.at : "", version.size);
	package->path = strdup(path);
	package->slot = format_text("%s %s %.*s", manager_name(package->manager),
				    package->provides.data, (int)location.size, location.at);
	if (!package->name || !package->version || !package->path || !package->slot)
		return -1;
	added = ARRAY_ADD(list->items, list->count);
	if (!added)
		return -1;
	*added = *package;
	*package = (struct package){ 0 };
	return 1;
}

static struct slice trimmed(const char *start, const char *end)
{
	while (start < end && is_one_of(*start, WHITE_SPACE))
		start++;
	while (end > start && is_one_of(end[-1], WHITE_SPACE))
		end--;
	return (struct slice){ start, (size_t)(end - start) };
}

/* Strips versions, architectures and markers. apk writes a conflict as !NAME. */
static int add_names(struct buffer *names, enum package_manager manager, struct slice list)
{
	const char *stops = manager == MANAGER_APK ? "<>=~ \n" : "<>=~!;:([@,| \t\r\n";

	for (const char *at = list.at, *end = at + list.size; at < end;) {
		const char *next = at;
		struct slice name;
		size_t size = 0;

		while (next < end && !is_one_of(*next, formats[manager].separators))
			next++;
		name = trimmed(at, next);
		while (size < name.size && !is_one_of(name.at[size], stops))
			size++;
		if (*name.at != '!')
			TRY(add_name(names, manager, (struct slice){ name.at, size }));
		at = next + (next < end);
	}
	return 0;
}

/* Whether the field from `start` to `end` has this name, which may be NULL. */
static bool is_field(const char *start, const char *end, const char *name, struct slice *value)
{
	if (!name || !starts_with(start, name))
		return false;
	*value = trimmed(start + strlen(name), end);
	return true;
}

static const char *end_of_field(const char *at)
{
	do
		at = strchrnul(at + 1, '\n');
	while (*at && is_one_of(at[1], " \t"));
	return at + (*at == '\n');
}

/* A package that was unpacked is on the disk, even if it could not be configured. */
static bool is_absent(struct slice status)
{
	return slice_find(status, "not-installed") || slice_find(status, "config-files");
}

static int parse_stanza(enum package_manager manager, const char *path, const char **text,
			struct package_list *list)
{
	const struct format *format = &formats[manager];
	AUTO(package_release) struct package package = { .manager = manager };
	struct slice name = { 0 }, version = { 0 }, variant = { "", 0 }, status = { 0 }, names;
	AUTO_BUFFER struct buffer location = { 0 };

	for (const char *end; **text && !is_one_of(**text, "\r\n"); *text = end) {
		end = end_of_field(*text);
		is_field(*text, end, format->name, &name);
		is_field(*text, end, format->version, &version);
		is_field(*text, end, format->variant, &variant);
		is_field(*text, end, format->status, &status);
		if (is_field(*text, end, format->provides, &names))
			TRY(add_names(&package.provides, manager, names));
		for (size_t i = 0; i < ARRAY_SIZE(format->needs); i++)
			if (is_field(*text, end, format->needs[i], &names))
				TRY(add_names(&package.needs, manager, names));
	}
	if (is_absent(status))
		return 1;
	/*
	 * pip puts the version in the name of a record's directory, so the location is its parent.
	 */
	TRY(buffer_append(&location, path, (size_t)(path_last_name(path) - path)));
	while (manager == MANAGER_PIP && location.size > 1 &&
	       location.data[--location.size - 1] != '/')
		continue;
	TRY(buffer_append(&location, variant.at, variant.size));
	return add_package(list, &package, name, version,
			   (struct slice){ location.data, location.size }, path);
}

static int parse_database(enum package_manager manager, const char *path, const char *text,
			  struct package_list *list)
{
	int status = strlen(path) <= MAX_DATABASE_PATH_LENGTH;

	while (status > 0 && *(text += strspn(text, WHITE_SPACE)))
		status = parse_stanza(manager, path, &text, list);
	return status;
}

/* Other packages depend on an aliased package by the name of its directory. */
static int parse_npm(const char *path, const char *text, struct package_list *list)
{
	static const char *const lists[] = { "dependencies", "optionalDependencies",
					     "peerDependencies" };
	AUTO(package_release) struct package package = { .manager = MANAGER_NPM };
	AUTO_JSON json_t *manifest = json_read(text, strlen(text), 0, NULL);
	struct slice name = slice_of(json_string_value(json_object_get(manifest, "name")));
	struct slice directory = { path, 0 };

	/* npm reads a manifest of any size, so padding one must not hide its package. */
	if (!json_is_object(manifest) && (manifest || errno != EFBIG))
		return !manifest && errno == ENOMEM ? -1 : 0;
	for (const char *at = path; (at = strstr(at, NODE_MODULES)); at++)
		directory.at = at + strlen(NODE_MODULES);
	if (directory.at < path_last_name(path))
		directory.size = (size_t)(path_last_name(path) - 1 - directory.at);
	TRY(add_name(&package.provides, MANAGER_NPM, directory));
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const char *need;
		json_t *range;

		json_object_foreach (json_object_get(manifest, lists[i]), need, range)
			TRY(add_name(&package.needs, MANAGER_NPM, slice_of(need)));
	}
	return add_package(list, &package, name.size > 0 ? name : directory,
			   slice_of(json_string_value(json_object_get(manifest, "version"))),
			   slice_of(path), path);
}

int package_record_parse(enum package_manager manager, const char *path, const char *text,
			 struct package_list *list)
{
	if (manager == MANAGER_NPM)
		return parse_npm(path, text, list);
	/* pip's record has one stanza, followed by the package's description. */
	if (manager == MANAGER_PIP)
		return parse_stanza(manager, path, &text, list);
	return parse_database(manager, path, text, list);
}
