/*
 * Recognises the code of Python packages. An installer passes no name to a build back end, so the
 * name comes from the directory that the installer made, or from the files that were written.
 */
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/attribution/scripts.h"
#include "workflow/audit/observations.h"

/* How many writes after a script or a build's start are searched for the package's metadata. */
#define MAX_WRITES_SEARCHED 2000

struct release {
	struct slice name;
	struct slice version;
};

/* Returns the name of the PEP 517 hook that the command calls, "setup.py", or NULL. */
static const char *find_hook(const struct seen_command *command)
{
	static const char *const hooks[] = {
		"get_requires_for_build_wheel",
		"get_requires_for_build_editable",
		"get_requires_for_build_sdist",
		"prepare_metadata_for_build_wheel",
		"prepare_metadata_for_build_editable",
		"build_wheel",
		"build_editable",
		"build_sdist",
		"setup.py",
	};
	const struct invocation invocation = command_invocation(command);

	if (strcmp(command_program(command), "_in_process.py") == 0)
		return invocation.rest < command->argv.count ? command->argv.items[invocation.rest]
							     : NULL;
	/* uv, and pip for a package without pyproject.toml, pass a program with -c. */
	for (size_t i = 0; invocation.source == SOURCE_ARGUMENT && i < ARRAY_SIZE(hooks); i++)
		if (strstr(invocation.operand, hooks[i]))
			return hooks[i];
	return NULL;
}

/* Splits NAME-VERSION at the last dash that a digit follows. */
static struct release split_release(struct slice text)
{
	for (size_t i = text.size; i-- > 1;)
		if (text.at[i - 1] == '-' && isdigit((unsigned char)text.at[i]))
			return (struct release){ { text.at, i - 1 },
						 { text.at + i, text.size - i } };
	return (struct release){ .name = text };
}

/* Reads the component of `path` that ends in `suffix`. */
static struct release release_in(const char *path, const char *suffix)
{
	const char *end = strstr(path, suffix);
	const char *slash = end ? memrchr(path, '/', (size_t)(end - path)) : NULL;

	return slash ? split_release(slice_between(slash + 1, end)) : (struct release){ 0 };
}

/* pip unpacks what it was asked for by name into pip-install-RANDOM/NAME_UUID. */
static struct release named_by_directory(const char *cwd)
{
	static const char *const of_pip[] = { "*/pip-install-*/*_*", "*/pip-wheel-*/*_*",
					      "*/pip-download-*/*_*" };
	struct slice rest = slice_of(cwd);
	struct release release = { 0 };

	if (MATCHES_ANY(cwd, of_pip) && strchr(path_last_name(cwd), '_'))
		release.name = slice_between(path_last_name(cwd), strrchr(cwd, '_'));
	/* uv's cache has sdists-vN/pypi/NAME/VERSION, or index/HASH in place of pypi. */
	if (slice_skip_past(&rest, "/sdists-v") && slice_skip_past(&rest, "/") &&
	    (slice_skip(&rest, "pypi/") ||
	     (slice_skip(&rest, "index/") && slice_skip_past(&rest, "/")))) {
		release.name = slice_split(&rest, '/');
		release.version = slice_split(&rest, '/');
	}
	return release;
}

static bool is_unnamed_archive(const char *cwd)
{
	return cwd && starts_with(path_last_name(cwd), "pip-req-build-");
}

/* pip unpacks the archives on its command line in order, each into a directory with no name. */
static struct release named_by_archive(const struct audit_observations *observed,
				       const struct seen_command *command)
{
	static const char *const suffixes[] = { ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip" };
	const struct attribution *attribution = &observed->attribution;
	const struct strlist *argv = &observed->seen->commands[command->by.command].argv;
	const char *previous = "";
	size_t earlier = 0;

	for (size_t i = 0; i < attribution->script_count; i++) {
		const struct seen_command *other =
			&observed->seen->commands[attribution->scripts[i].command];

		if (other->by.command == command->by.command && is_unnamed_archive(other->cwd)) {
			earlier += strcmp(other->cwd, previous) != 0;
			previous = other->cwd;
		}
	}
	for (size_t i = 0; i < argv->count; i++) {
		const char *file = path_last_name(argv->items[i]);

		for (size_t j = 0; j < ARRAY_SIZE(suffixes); j++)
			if (ends_with(file, suffixes[j]) && earlier-- == 0)
				return split_release(
					(struct slice){ file, strlen(file) - strlen(suffixes[j]) });
	}
	return (struct release){ 0 };
}

static size_t first_write_after(const struct observations *seen, uint64_t at_ns)
{
	size_t low = 0;

	for (size_t high = seen->write_count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (seen->writes[middle].by.at_ns <= at_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Like pip itself, this has only the back end's word for the name of a project in a directory. */
static struct release named_by_metadata(const struct observations *seen,
					const struct seen_command *command)
{
	const size_t first = first_write_after(seen, command->by.at_ns);

	for (size_t i = first; i < seen->write_count && i - first < MAX_WRITES_SEARCHED; i++) {
		const struct seen_write *write = &seen->writes[i];
		const char *cwd =
			write->by.command < 0 ? NULL : seen->commands[write->by.command].cwd;
		struct release release = release_in(write->path, ".egg-info/");

		if (release.name.size == 0)
			release = release_in(write->path, ".dist-info/");
		if (release.name.size > 0 && cwd && strcmp(cwd, command->cwd) == 0 &&
		    !strstr(write->path, "/site-packages/"))
			return release;
	}
	return (struct release){ 0 };
}

static struct release named_by_earlier_hook(const struct audit_observations *observed,
					    const struct seen_command *command)
{
	for (size_t i = observed->attribution.script_count; i-- > 0;) {
		const struct package_script *script = &observed->attribution.scripts[i];
		const struct seen_command *other = &observed->seen->commands[script->command];

		if (other->by.command == command->by.command && other->cwd &&
		    strcmp(other->cwd, command->cwd) == 0)
			return (struct release){ slice_of(script->name),
						 slice_of(script->version) };
	}
	return (struct release){ 0 };
}

int recognise_python_build(const struct audit_observations *observed,
			   const struct seen_command *command, struct package_script *script)
{
	const char *hook = find_hook(command);
	struct release release;

	if (!hook || !command->cwd)
		return 0;
	release = named_by_earlier_hook(observed, command);
	if (release.name.size == 0)
		release = is_unnamed_archive(command->cwd) ? named_by_archive(observed, command)
							   : named_by_directory(command->cwd);
	if (release.name.size == 0)
		release = named_by_metadata(observed->seen, command);
	if (release.name.size == 0)
		release = split_release(slice_of(path_last_name(command->cwd)));
	return package_script_set(script, release.name, release.version, slice_of(hook));
}

/* pip installs one package at a time, and writes its INSTALLER file after its commands. */
int recognise_python_command(const struct audit_observations *observed, const char *path,
			     uint64_t at_ns, struct package_script *script)
{
	const struct observations *seen = observed->seen;
	const struct seen_write *origin =
		write_log_origin(&observed->attribution.writes, path, at_ns);
	const struct seen_write *end = origin ? seen->writes + seen->write_count : NULL;

	if (!origin || origin->by.command < 0 || !strstr(path, "/bin/") ||
	    !starts_with(command_program(&seen->commands[origin->by.command]), "pip"))
		return 0;
	for (const struct seen_write *at = origin; at < end && at - origin < MAX_WRITES_SEARCHED;
	     at++) {
		if (at->by.command == origin->by.command &&
		    ends_with(at->path, ".dist-info/INSTALLER")) {
			const struct release release = release_in(at->path, ".dist-info/");

			script->manager = "pip";
			return package_script_set(script, release.name, release.version,
						  slice_of(NULL));
		}
	}
	return 0;
}
