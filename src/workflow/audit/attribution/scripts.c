#include "workflow/audit/attribution/scripts.h"

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/packages/package_records.h"

static int copy_text(char **copy, struct slice text)
{
	return text.size == 0 || (*copy = strndup(text.at, text.size)) ? 0 : -1;
}

int package_script_set(struct package_script *script, struct slice name, struct slice version,
		       struct slice script_name)
{
	if (name.size == 0)
		return 0;
	TRY(copy_text(&script->name, name));
	TRY(copy_text(&script->version, version));
	TRY(copy_text(&script->script, script_name));
	return 1;
}

static struct slice variable(const struct seen_command *command, const char *name)
{
	return slice_of(env_get(&command->env, name));
}

/* Returns the NAME or @SCOPE/NAME that follows the last node_modules in `path`, or nothing. */
static struct slice node_package_in(const char *path)
{
	struct slice rest = slice_of(path);
	const char *start = NULL;
	struct slice name;

	while (slice_skip_past(&rest, NODE_MODULES))
		start = rest.at;
	if (!start || *start == '.')
		return slice_of(NULL);
	name = slice_split(&rest, '/');
	return *start == '@' ? slice_between(start, slice_end(slice_split(&rest, '/'))) : name;
}

/*
 * npm takes npm_package_name from the package's own package.json, which can claim any name. The
 * directory is the name that it was installed under. A script can replace that directory with a
 * link before the next one starts, so the unresolved path in the environment comes first.
 */
static int recognise_npm(const struct seen_command *command, struct package_script *script)
{
	const struct slice event = variable(command, "npm_lifecycle_event");
	const char *manifest = env_get(&command->env, "npm_package_json");
	const struct invocation invocation = command_invocation(command);
	struct slice name = node_package_in(manifest ? manifest : command->cwd);

	/* A manager's helpers, such as git, inherit the variables of a script that ran it. */
	if (event.size == 0 || slice_is(event, "npx") || slice_is(event, "dlx") ||
	    (!invocation.is_shell && strcmp(command_program(command), "git") == 0))
		return 0;
	if (name.size == 0)
		name = variable(command, "npm_package_name");
	if (name.size == 0 && command->cwd)
		name = slice_of(path_last_name(command->cwd));
	return package_script_set(script, name, variable(command, "npm_package_version"), event);
}

/* dpkg sets the variables only in the child that is to run the script. */
static int recognise_dpkg(const struct seen_command *command, struct package_script *script)
{
	const struct slice name = variable(command, "DPKG_MAINTSCRIPT_NAME");

	return name.size == 0
		       ? 0
		       : package_script_set(script, variable(command, "DPKG_MAINTSCRIPT_PACKAGE"),
					    slice_of(NULL), name);
}

/* apk 2 says nothing in the environment, and runs a file named NAME-VERSION-rN.SCRIPT. */
static int recognise_apk(const struct seen_command *command, struct package_script *script)
{
	static const char *const files[] = { "?*-[0-9]*-r[0-9]*.pre-*", "?*-[0-9]*-r[0-9]*.post-*",
					     "?*-[0-9]*-r[0-9]*.trigger" };
	const char *file = path_last_name(command->path);
	const char *dot = strrchr(file, '.');
	const char *dash = dot;

	if (!MATCHES_ANY(file, files))
		return package_script_set(script, variable(command, "APK_PACKAGE"), slice_of(NULL),
					  variable(command, "APK_SCRIPT"));
	for (int i = 0; i < 2 && dash; i++)
		dash = memrchr(file, '-', (size_t)(dash - file));
	return dash ? package_script_set(script, slice_between(file, dash),
					 slice_between(dash + 1, dot), slice_of(dot + 1))
		    : 0;
}

static int recognise_cargo(const struct seen_command *command, struct package_script *script)
{
	if (!starts_with(path_last_name(command->path), "build-script-"))
		return 0;
	return package_script_set(script, variable(command, "CARGO_PKG_NAME"),
				  variable(command, "CARGO_PKG_VERSION"), slice_of("build.rs"));
}

int recognise_script(const struct audit_observations *observed, const char *manager,
		     const struct seen_command *command, struct package_script *script)
{
	static const struct {
		const char *manager;
		int (*recognise)(const struct seen_command *, struct package_script *);
	} families[] = { { "npm", recognise_npm },
			 { "dpkg", recognise_dpkg },
			 { "apk", recognise_apk },
			 { "cargo", recognise_cargo } };

	script->manager = manager;
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (strcmp(manager, families[i].manager) == 0)
			return families[i].recognise(command, script);
	return strcmp(manager, "pip") == 0 ? recognise_python_build(observed, command, script) : 0;
}

int recognise_shipped_command(const struct audit_observations *observed,
			      const struct seen_command *command, struct package_script *script)
{
	const enum program_source source = command_invocation(command).source;
	AUTO_FREE char *path = NULL;
	struct slice name;

	if ((source != SOURCE_EXECUTABLE && source != SOURCE_FILE) || command_manager(command))
		return 0;
	path = command_file(command);
	if (!path)
		return -1;
	name = node_package_in(path);
	if (name.size == 0)
		return recognise_python_command(observed, path, command->by.at_ns, script);
	script->manager = "npm";
	return package_script_set(script, name, slice_of(NULL), slice_of(NULL));
}
