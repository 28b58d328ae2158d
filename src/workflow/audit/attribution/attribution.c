#include "workflow/audit/attribution/attribution.h"

#include "base/text/format.h"
#include "base/text/glob.h"
#include "base/text/set_text.h"
#include "workflow/audit/attribution/scripts.h"
#include "workflow/audit/observations.h"
#include "workflow/audit/packages/package_records.h"

#define NO_SCRIPT (-1)
#define MAX_LISTED_SCRIPTS 2000U

static void script_release(struct package_script *script)
{
	free(script->name);
	free(script->version);
	free(script->script);
}

void attribution_release(struct attribution *attribution)
{
	for (size_t i = 0; i < attribution->script_count; i++)
		script_release(&attribution->scripts[i]);
	free(attribution->scripts);
	free(attribution->roles);
	write_log_release(&attribution->writes);
	*attribution = (struct attribution){ 0 };
}

/* Takes over the texts of `script`. */
static int add_script(struct attribution *attribution, struct package_script *script)
{
	struct package_script *added = ARRAY_ADD(attribution->scripts, attribution->script_count);

	if (!added)
		return -1;
	*added = *script;
	*script = (struct package_script){ 0 };
	return 0;
}

/* Returns the package that vitro itself set out to run with this command, or NULL. */
static const json_t *chosen_package(const struct audit_observations *observed,
				    const struct seen_command *command)
{
	return command->phase && strcmp(command->phase, "install") == 0
		       ? NULL
		       : phase_package_of(observed, command);
}

static int recognise_chosen(const struct audit_observations *observed,
			    const struct seen_command *command, struct package_script *script)
{
	const json_t *package = chosen_package(observed, command);
	const int32_t parent = command->by.command;

	if (!package ||
	    (parent >= 0 && chosen_package(observed, &observed->seen->commands[parent]) == package))
		return 0;
	script->manager = text_at(package, "manager");
	return package_script_set(script, slice_of(text_at(package, "name")),
				  slice_of(text_at(package, "version")), slice_of(NULL));
}

/* What `npx` or `uv run` starts is the user's program, and no helper. */
static bool runs_other_programs(const struct seen_command *manager)
{
	static const char *const programs[] = { "npx*", "pnpx*", "uvx", "bun" };
	static const char *const actions[] = { "run", "run-script", "exec", "dlx",
					       "x",   "test",	    "node" };

	for (size_t i = 1; i < manager->argv.count; i++)
		if (MATCHES_ANY(manager->argv.items[i], actions))
			return true;
	return MATCHES_ANY(command_program(manager), programs);
}

/* `managers` has the family of each earlier command, and gains this one's. */
static int assign_role(struct audit_observations *observed, const char **managers, size_t index)
{
	struct attribution *attribution = &observed->attribution;
	const struct seen_command *command = &observed->seen->commands[index];
	const int32_t parent = command->by.command;
	struct command_role *role = &attribution->roles[index];
	AUTO(script_release) struct package_script script = { .command = (int32_t)index };
	int is_script = 0;

	role->script = parent >= 0 ? attribution->roles[parent].script : NO_SCRIPT;
	TRY(is_script = recognise_chosen(observed, command, &script));
	if (is_script)
		role->script = NO_SCRIPT;
	else if (parent >= 0 && managers[parent])
		TRY(is_script = recognise_script(observed, managers[parent], command, &script));
	managers[index] = command_manager(command);
	role->serves_manager =
		managers[index] ||
		(parent >= 0 && !is_script && attribution->roles[parent].serves_manager &&
		 !(managers[parent] && runs_other_programs(&observed->seen->commands[parent])));
	if (role->script != NO_SCRIPT)
		return 0;
	if (!is_script && !role->serves_manager)
		TRY(is_script = recognise_shipped_command(observed, command, &script));
	if (!is_script)
		return 0;
	role->script = (int32_t)attribution->script_count;
	return add_script(attribution, &script);
}

/* Returns "MANAGER NAME", with the name in the form that the manager compares. */
static int write_key(const char *manager, const char *name, struct buffer *key)
{
	TRY(buffer_printf(key, "%s ", manager));
	return package_key(strcmp(manager, "pip") == 0 ? MANAGER_PIP : MANAGER_NPM, name,
			   strlen(name), key);
}

/* Maps each package that was installed to its row, or to null if it was in several versions. */
static json_t *index_packages(const struct audit_observations *observed)
{
	AUTO_JSON json_t *index = json_object();

	FOR_EACH (row, member(observed->lists, "packages")) {
		AUTO_BUFFER struct buffer key = { 0 };

		if (write_key(text_at(row, "manager"), text_at(row, "name"), &key) < 0 ||
		    json_object_set_nocheck(index, key.data,
					    json_object_get(index, key.data) ? json_null()
									     : (json_t *)row) < 0)
			return NULL;
	}
	return take_pointer(&index);
}

/* Takes the version, and the spelling of the name, from the record of the installed package. */
static int complete_script(const json_t *index, struct package_script *script)
{
	AUTO_BUFFER struct buffer key = { 0 };
	const json_t *row;

	TRY(write_key(script->manager, script->name, &key));
	row = json_object_get(index, key.data);
	if (!string_at(row, "name"))
		return 0;
	if (!script->version && string_at(row, "version"))
		TRY(set_text(&script->version, text_at(row, "version"), NULL));
	return set_text(&script->name, text_at(row, "name"), NULL);
}

json_t *package_to_json(const struct audit_observations *observed,
			const struct package_script *script)
{
	if (!script)
		return json_null();
	return json_pack("{ss so so}", "manager", script->manager, "name",
			 observations_masked_text(observed, script->name), "version",
			 script->version ? observations_masked_text(observed, script->version)
					 : json_null());
}

/* A manager's own wrapper around a script says nothing to a reader. */
static char *describe_script(const struct package_script *script,
			     const struct seen_command *command)
{
	const struct invocation invocation = command_invocation(command);
	const char *given = env_get(&command->env, "npm_lifecycle_script");
	const char *backend = env_get(&command->env, "_PYPROJECT_HOOKS_BUILD_BACKEND");
	const bool is_npm = script->script && strcmp(script->manager, "npm") == 0;
	const bool is_pip = script->script && strcmp(script->manager, "pip") == 0;

	if (!backend)
		backend = env_get(&command->env, "PEP517_BUILD_BACKEND");
	if (is_npm && invocation.is_shell && invocation.source == SOURCE_ARGUMENT)
		return strdup(invocation.operand);
	if (is_npm && given)
		return strdup(given);
	if (is_pip && backend)
		return format_text("%s %s", backend, script->script);
	if (is_pip && invocation.source == SOURCE_ARGUMENT)
		return invocation.rest < command->argv.count
			       ? format_text("%s %s", script->script,
					     command->argv.items[invocation.rest])
			       : strdup(script->script);
	return format_list(&command->argv, " ");
}

static json_t *script_to_json(const struct audit_observations *observed,
			      const struct package_script *script)
{
	const struct seen_command *command = &observed->seen->commands[script->command];
	AUTO_FREE char *text = describe_script(script, command);

	return json_pack("{so so so ss?}", "package", package_to_json(observed, script), "script",
			 json_text_or_null(script->script), "command",
			 text ? json_text(text) : NULL, "phase", command->phase);
}

static int list_scripts(struct audit_observations *observed)
{
	const struct attribution *attribution = &observed->attribution;
	AUTO_JSON json_t *index = index_packages(observed);
	json_t *rows = observations_new_list(observed, "package_scripts");

	if (!index || !rows)
		return -1;
	for (size_t i = 0; i < attribution->script_count; i++) {
		struct package_script *script = &attribution->scripts[i];

		/* That vitro imported a package, or asked for its help, is listed with the phases.
		 */
		if (chosen_package(observed, &observed->seen->commands[script->command]))
			continue;
		TRY(complete_script(index, script));
		TRY(json_array_size(rows) < MAX_LISTED_SCRIPTS
			    ? json_array_append_new(rows, script_to_json(observed, script))
			    : observations_note_omitted(observed, "package_scripts", 1));
	}
	return 0;
}

int attribution_build(struct audit_observations *observed)
{
	struct attribution *attribution = &observed->attribution;
	const size_t count = observed->seen->command_count;
	AUTO_FREE const char **managers = calloc(count + 1, sizeof(*managers));

	attribution->roles = calloc(count + 1, sizeof(*attribution->roles));
	if (!managers || !attribution->roles)
		return -1;
	TRY(write_log_build(&attribution->writes, observed->seen));
	for (size_t i = 0; i < count; i++)
		TRY(assign_role(observed, managers, i));
	return list_scripts(observed);
}

static const struct command_role *role_of(const struct audit_observations *observed,
					  const struct seen_command *command)
{
	static const struct command_role none = { .script = NO_SCRIPT };

	return command && observed->attribution.roles
		       ? &observed->attribution.roles[command - observed->seen->commands]
		       : &none;
}

const struct package_script *command_owner(const struct audit_observations *observed,
					   const struct seen_command *command)
{
	const int32_t script = role_of(observed, command)->script;

	return script == NO_SCRIPT ? NULL : &observed->attribution.scripts[script];
}

bool command_serves_manager(const struct audit_observations *observed,
			    const struct seen_command *command)
{
	return role_of(observed, command)->serves_manager;
}

static const struct seen_command *writer_of(const struct audit_observations *observed,
					    const struct seen_write *write)
{
	return write && write->by.command >= 0 ? &observed->seen->commands[write->by.command]
					       : NULL;
}

/* Changing a file's mode says less about it than any other write. */
static int weight_of(const struct audit_observations *observed, const struct write_entry *entry)
{
	const struct seen_write *write = entry->write;

	return (command_owner(observed, writer_of(observed, write)) ? 2 : 0) +
	       (write->kind != WRITE_MODE);
}

const struct seen_command *path_changed_by(const struct audit_observations *observed,
					   const char *path)
{
	const struct seen_write *best = NULL;
	int best_weight = -1;

	/* A file also comes and goes with a directory above it that is renamed. */
	for (const char *end = path + strlen(path); end && end > path;
	     end = memrchr(path, '/', (size_t)(end - path))) {
		const struct write_log found =
			write_log_find(&observed->attribution.writes, path, (size_t)(end - path));

		for (size_t i = 0; i < found.count; i++) {
			const struct seen_write *write = found.entries[i].write;
			const int weight = weight_of(observed, &found.entries[i]);

			if ((!*end || write->kind == WRITE_RENAME) &&
			    (weight > best_weight || (weight == best_weight && write > best))) {
				best = write;
				best_weight = weight;
			}
		}
	}
	return writer_of(observed,
			 best ? best : write_log_any_below(&observed->attribution.writes, path));
}
