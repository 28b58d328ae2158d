/* Tells a Node command, web application and library apart, and finds the file that starts it. */
#include <string.h>

#include "base/text/ascii.h"
#include "base/text/set_text.h"
#include "fs/path.h"
#include "workflow/build/detect/project.h"
#include "json/io.h"
#include "json/text.h"

#define MANIFEST "package.json"
#define PLAIN ALPHANUMERIC "_./-"

#define COMMAND_SIGNS WORDS("process.argv", "commander", "yargs", "parseArgs")

struct node_project {
	const struct project *files;
	const json_t *manifest; /* NULL if there is none */
	struct target *target;
	struct vitro_error *err;
};

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

static const char *script(const struct node_project *node, const char *name)
{
	return text_of(json_object_get(node->manifest, "scripts"), name);
}

/* Rejects here what npm could not read, so that the error can name the cause. */
static int read_manifest(const struct project *project, json_t **manifest, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_JSON json_t *repaired = NULL;
	json_error_t problem;
	const int was_converted = project_read(project, MANIFEST, &text, err);

	TRY(was_converted);
	if (was_converted)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   MANIFEST
					   " is in UTF-16 or UTF-32, which Node cannot read"),
				 err, "save it as UTF-8");
	/* Like Node, this tolerates invalid UTF-8, such as an author's name in Latin-1. */
	repaired = json_bytes(text.data, text.size);
	if (!repaired)
		return error_no_memory(err);
	*manifest = json_read(json_string_value(repaired), json_string_length(repaired),
			      JSON_DECODE_INT_AS_REAL | JSON_DECODE_ANY, &problem);
	if (!*manifest && errno == ENOMEM)
		return error_no_memory(err);
	if (!*manifest && errno == EFBIG)
		return error_set(err, VITRO_E_TOO_LARGE, MANIFEST " is too large: %s",
				 problem.text);
	if (!*manifest)
		return error_set(err, VITRO_E_BAD_INPUT,
				 MANIFEST " is not valid JSON: line %d, column %d: %s",
				 problem.line, problem.column, problem.text);
	if (!json_is_object(*manifest))
		return error_set(err, VITRO_E_BAD_INPUT, MANIFEST " does not hold a JSON object");
	return 0;
}

/* Resolves a path as require() would. Leaves `*found` NULL if there is no such file. */
static int resolve(const struct node_project *node, const char *named, char **found)
{
	static const char *const suffixes[] = { "", ".js", ".cjs", ".mjs", "/index.js" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		AUTO_FREE char *path = format_text("%s%s", named, suffixes[i]);
		AUTO_FREE char *clean = path ? path_clean("/", path) : NULL;

		if (!clean)
			return error_no_memory(node->err);
		if (project_has(node->files, clean + 1))
			return set_text(found, clean + 1, node->err);
	}
	return 0;
}

/* Makes `named` the entry point, and reads the start of its text unless it has yet to be built. */
static int set_entry(const struct node_project *node, const char *named, struct buffer *text)
{
	struct target *target = node->target;
	AUTO_FREE char *found = NULL;
	AUTO_FREE char *clean = path_clean("/", named);

	TRY(resolve(node, named, &found));
	if (found)
		TRY(project_read_head(node->files, found, text, node->err));
	else if (!script(node, "build") && !script(node, "prepare"))
		return error_set(node->err, VITRO_E_BAD_INPUT,
				 MANIFEST " names %s, which is not there, and has no build script",
				 named);
	target->needs_build = !found && script(node, "build");
	target->needs_tools |= !found;
	target->entry = clean ? path_in_image(target, found ? found : clean + 1) : NULL;
	return target->entry ? 0 : error_no_memory(node->err);
}

static int set_entry_command(const struct node_project *node, const struct buffer *text)
{
	const char *start = buffer_text(text);
	const bool has_other_interpreter =
		is_script_for(start, "/") && !is_script_for(start, "node");

	return target_set_command(node->target,
				  WORDS("node", node->target->entry) + has_other_interpreter,
				  node->err);
}

static const char *framework(const struct node_project *node)
{
	const json_t *dependencies = json_object_get(node->manifest, "dependencies");
	const char *const *name = WORDS("express", "fastify", "koa", "@hapi/hapi", "hono",
					"restify", "polka", "next", "nuxt", "@nestjs/core");

	while (*name && !json_object_get(dependencies, *name))
		name++;
	return *name;
}

/* If there are several commands, picks the one named after the package, as npx does. */
static const char *find_bin(const struct node_project *node)
{
	json_t *bin = json_object_get(node->manifest, "bin");
	const char *name = text_of(node->manifest, "name");
	const char *own = name ? text_of(bin, path_last_name(name)) : NULL;

	if (!json_is_object(bin))
		return text_of(node->manifest, "bin");
	return own ? own : json_string_value(json_object_iter_value(json_object_iter(bin)));
}

static int use_bin(const struct node_project *node, const char *bin)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const size_t count = json_object_size(json_object_get(node->manifest, "bin"));

	TRY(set_entry(node, bin, &text));
	if (count > 1)
		TRY(target_note(node->target, node->err, "of its %zu commands, this runs %s", count,
				bin));
	if (!node->files->chosen && framework(node))
		TRY(target_note(node->target, node->err,
				"it also depends on %s: if it is a server, give --type web",
				framework(node)));
	TRY(set_entry_command(node, &text));
	return target_set_role(node->target, node->files->chosen, ROLE_CLI, node->err,
			       MANIFEST " has a bin");
}

static const char *find_export(const json_t *exports)
{
	static const char *const keys[] = { ".", "node", "import", "require", "default" };

	while (json_is_object(exports)) {
		const json_t *inner = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(keys) && !inner; i++)
			inner = json_object_get(exports, keys[i]);
		exports = inner;
	}
	return json_string_value(exports);
}

/* Returns the FILE of a start script that is just "node FILE", or else NULL. */
static const char *started_file(const struct node_project *node)
{
	const char *start = script(node, "start");

	if (!start || !starts_with(start, "node "))
		return NULL;
	start += strlen("node ");
	return *start && *start != '-' && !start[strspn(start, PLAIN)] ? start : NULL;
}

static int guess_main_file(const struct node_project *node, char **found)
{
	static const char *const usual[] = { "index", "server",	   "app",	 "cli",
					     "main",  "src/index", "src/server", "src/app" };
	AUTO_STRLIST struct strlist scripts = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual) && !*found; i++)
		TRY(resolve(node, usual[i], found));
	if (!*found)
		TRY(project_list(node->files, ".", "js", &scripts, node->err));
	return scripts.count == 1 ? resolve(node, scripts.items[0], found) : 0;
}

/* `npm init` names an index.js whether or not it exists, so a missing main is the last choice. */
static int find_main(const struct node_project *node, char **found)
{
	const char *exported = find_export(json_object_get(node->manifest, "exports"));
	const char *named = exported ? exported : text_of(node->manifest, "main");

	if (node->files->file)
		return set_text(found, node->files->file, node->err);
	if (node->files->chosen != ROLE_LIBRARY && started_file(node))
		return set_text(found, started_file(node), node->err);
	if (named)
		TRY(resolve(node, named, found));
	if (!*found && !(named && script(node, "build")))
		TRY(guess_main_file(node, found));
	return *found ? 0 : set_text(found, named, node->err);
}

static int classify_main(const struct node_project *node, const char *file, const char *text)
{
	const enum target_role chosen = node->files->chosen;
	struct target *target = node->target;
	const char *sign = find_any(text, COMMAND_SIGNS);

	if (strstr(text, ".listen(") &&
	    (framework(node) || find_any(text, WORDS("createServer", "express", "fastify"))))
		return target_set_role(target, chosen, ROLE_WEB, node->err, "%s starts a server",
				       file);
	if (framework(node) && script(node, "start"))
		return target_set_role(target, chosen, ROLE_WEB, node->err,
				       "it depends on %s, and has a start script", framework(node));
	if (sign || is_script_for(text, "node"))
		return target_set_role(target, chosen, ROLE_CLI, node->err, "%s has %s", file,
				       sign ? sign : "a #! line");
	if (started_file(node) || (*text && !strstr(text, "export")))
		return target_set_role(target, chosen, ROLE_CLI, node->err, "%s is a script", file);
	return target_set_role(target, chosen, ROLE_LIBRARY, node->err,
			       "it has no bin, and %s is a module", file);
}

static int use_main(const struct node_project *node)
{
	struct target *target = node->target;
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_FREE char *file = NULL;
	const bool is_left_to_npm = script(node, "start") && !started_file(node);

	TRY(find_main(node, &file));
	if (is_left_to_npm &&
	    (node->files->chosen ? node->files->chosen == ROLE_WEB : framework(node) || !file)) {
		target->needs_tools = true;
		target->needs_build = script(node, "build") != NULL;
		TRY(target_set_command(target, WORDS("npm", "start", "--"), node->err));
		return target_set_role(target, node->files->chosen,
				       framework(node) ? ROLE_WEB : ROLE_CLI, node->err,
				       "it has a start script");
	}
	if (!file)
		return with_hint(error_set(node->err, VITRO_E_BAD_INPUT,
					   "cannot tell which file starts %s", target->path),
				 node->err, "give " MANIFEST " a bin, a main or a start script");
	TRY(set_entry(node, file, &text));
	TRY(classify_main(node, file, buffer_text(&text)));
	if (target->type.role == ROLE_LIBRARY)
		return set_text(&target->module, target->entry, node->err);
	return set_entry_command(node, &text);
}

static void detect_install_needs(const struct node_project *node)
{
	static const char *const lists[] = { "dependencies", "optionalDependencies",
					     "peerDependencies", "workspaces" };
	struct target *target = node->target;

	target->needs_tools |= script(node, "prepare") != NULL;
	for (size_t i = 0; i < ARRAY_SIZE(lists) + target->needs_tools; i++) {
		const json_t *list = json_object_get(
			node->manifest, i < ARRAY_SIZE(lists) ? lists[i] : "devDependencies");

		target->has_dependencies |= json_object_size(list) + json_array_size(list) > 0;
	}
	target->has_lock = project_has(node->files, "package-lock.json") ||
			   project_has(node->files, "npm-shrinkwrap.json");
	target->has_install_scripts = script(node, "preinstall") || script(node, "install") ||
				      script(node, "postinstall") || script(node, "prepare") ||
				      project_has(node->files, "binding.gyp");
}

int detect_node(const struct project *project, struct target *target, struct vitro_error *err)
{
	AUTO_JSON json_t *manifest = NULL;
	struct node_project node = { .files = project, .target = target, .err = err };
	const char *bin;

	target->type.runtime = RUNTIME_NODE;
	if (!project->file && project_has(project, MANIFEST))
		TRY(read_manifest(project, &manifest, err));
	node.manifest = manifest;
	bin = find_bin(&node);
	if (project->chosen == ROLE_LIBRARY ||
	    (project->chosen == ROLE_WEB && script(&node, "start")))
		bin = NULL;
	TRY(bin ? use_bin(&node, bin) : use_main(&node));
	detect_install_needs(&node);
	return 0;
}
