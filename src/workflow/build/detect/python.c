/*
 * Detects from its files how a Python project starts. The commands that a package declares are
 * queried after it is installed: see checks.c.
 */
#include <string.h>

#include "base/text/affix.h"
#include "base/text/ascii.h"
#include "base/text/set_text.h"
#include "fs/path.h"
#include "workflow/build/detect/project.h"

#define MAIN_GUARD "__main__"
#define NAME_CHARACTERS ALPHANUMERIC "_"
#define SERVER_SIGNS                                                                          \
	WORDS("Flask(", "FastAPI(", "Starlette(", "serve_forever", "web.run_app(", "Bottle(", \
	      "tornado.web", "uvicorn.run(", "app.run(host", "app.run(port", "app.run(debug")
/* A bare ".run(" is not enough, because subprocess and asyncio have one too. */
#define SELF_STARTING_SIGNS \
	WORDS("app.run(", "application.run(", "app().run(", ".run(app", "uvicorn.run(")
#define COMMAND_SIGNS WORDS(MAIN_GUARD, "argparse", "sys.argv", "click.", "typer.", "\nprint(")

/* The likeliest file so far. A server outranks a command, which outranks a module. */
struct candidate {
	enum target_role role;
	char *path;
	struct buffer text;
	char *runner_up; /* another file with the same role */
};

static void candidate_release(struct candidate *candidate)
{
	free(candidate->path);
	free(candidate->runner_up);
	buffer_release(&candidate->text);
}

static int rank(enum target_role role, enum target_role chosen)
{
	static const int ranks[] = { [ROLE_LIBRARY] = 1, [ROLE_CLI] = 2, [ROLE_WEB] = 3 };

	return role && role == chosen ? 4 : ranks[role];
}

static enum target_role role_of(const char *path, const char *text)
{
	const char *name = path_last_name(path);

	if (strcmp(name, "manage.py") == 0 && strstr(text, "django"))
		return ROLE_WEB;
	if (find_any(text, SERVER_SIGNS))
		return ROLE_WEB;
	if (strcmp(name, "__init__.py") == 0)
		return ROLE_LIBRARY;
	if (strcmp(name, "__main__.py") == 0 || strcmp(name, "main.py") == 0 ||
	    is_script_for(text, "python") || find_any(text, COMMAND_SIGNS) ||
	    (strstr(text, "print(") && !strstr(text, "def ")))
		return ROLE_CLI;
	return ROLE_LIBRARY;
}

static int consider_file(const struct project *project, const char *directory, const char *name,
			 struct candidate *best, struct vitro_error *err)
{
	AUTO(candidate_release) struct candidate next = { 0 };
	struct candidate previous = *best;

	next.path = format_text("%s%s", directory, name);
	if (!next.path)
		return error_no_memory(err);
	if (!project_has(project, next.path) || (best->path && strcmp(best->path, next.path) == 0))
		return 0;
	TRY(project_read_head(project, next.path, &next.text, err));
	if (!project->file && !ends_with(name, ".py") && !is_script_for(next.text.data, "python"))
		return 0;
	next.role = role_of(next.path, next.text.data);
	if (next.role == best->role && !best->runner_up)
		best->runner_up = take_pointer(&next.path);
	if (rank(next.role, project->chosen) <= rank(best->role, project->chosen))
		return 0;
	*best = next;
	next = previous;
	return 0;
}

static bool is_for_development(const char *name)
{
	static const char *const starts[] = { "test", "setup.py", "conftest.py",  "noxfile.py",
					      "docs", "example",  "versioneer.py" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(name, starts[i]))
			return true;
	return false;
}

static int search_usual(const struct project *project, const char *directory,
			struct candidate *best, struct vitro_error *err)
{
	static const char *const usual[] = { "manage.py", "__main__.py", "main.py",
					     "cli.py",	  "app.py",	 "server.py" };

	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		TRY(consider_file(project, directory, usual[i], best, err));
	return 0;
}

/* `top` is "" or "src/". */
static int search(const struct project *project, const char *top, struct candidate *best,
		  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };

	TRY(search_usual(project, top, best, err));
	TRY(project_list(project, *top ? top : ".", "", &names, err));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		AUTO_FREE char *package = format_text("%s%s/", top, name);

		if (!package)
			return error_no_memory(err);
		if (is_for_development(name) || strcmp(name, "src") == 0)
			continue;
		if (ends_with(name, ".py") || !strchr(name, '.'))
			TRY(consider_file(project, top, name, best, err));
		if (name[strspn(name, NAME_CHARACTERS)])
			continue;
		TRY(consider_file(project, package, "__init__.py", best, err));
		TRY(search_usual(project, package, best, err));
	}
	return 0;
}

/* Returns the module's name as a new string, or NULL. For src/tool/__main__.py it is "tool". */
static char *module_of(const struct target *target, const char *path)
{
	static const char *const suffixes[] = { ".py", "/__main__", "/__init__" };
	char *module =
		strdup(target->file ? target->file
				    : path + (target->has_source_directory ? strlen("src/") : 0));

	for (size_t i = 0; module && i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(module, suffixes[i]))
			module[strlen(module) - strlen(suffixes[i])] = '\0';
	for (char *slash = module; slash && (slash = strchr(slash, '/'));)
		*slash = '.';
	return module;
}

static int require(struct target *target, const char *package, struct vitro_error *err)
{
	return strlist_add(&target->requirements, package) < 0 ? error_no_memory(err) : 0;
}

/* Returns the length of the name that the line assigns to, or 0 if it is not an assignment. */
static int assigned_name(const char *line)
{
	const size_t length = strspn(line, NAME_CHARACTERS);

	return is_one_of(line[length + strspn(line + length, " ")], "=:") ? (int)length : 0;
}

struct application {
	const char *name; /* points into the text */
	int length;	  /* 0 if there is none */
	bool is_factory;
};

/*
 * `constructor` is "FastAPI(" or the like. A variable named "app" is accepted even if a function
 * creates its value.
 */
static struct application find_application(const char *text, const char *constructor)
{
	struct application found = { 0 };
	const char *function = NULL;

	for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
		const int length = assigned_name(line);
		bool calls_constructor;

		end = strchrnul(line, '\n');
		calls_constructor =
			memmem(line, strcspn(line, "#\n"), constructor, strlen(constructor));
		if (starts_with(line, "def "))
			function = line + strlen("def ");
		if (length > 0 && calls_constructor)
			return (struct application){ line, length, false };
		if (length == 3 && starts_with(line, "app"))
			found = (struct application){ line, length, false };
		else if (calls_constructor && function && !found.length)
			found = (struct application){ function,
						      (int)strspn(function, NAME_CHARACTERS),
						      true };
	}
	return found;
}

static int serve_with_uvicorn(struct target *target, const char *module,
			      struct application application, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text("%s:%.*s", module, application.length, application.name);

	if (!name)
		return error_no_memory(err);
	TRY(require(target, "uvicorn", err));
	return target_set_command(target,
				  WORDS("python3", "-m", "uvicorn", name, "--port", TARGET_PORT,
					application.is_factory ? "--factory" : NULL),
				  err);
}

static int choose_command(const struct candidate *best, const char *module, struct target *target,
			  struct vitro_error *err)
{
	const char *text = best->text.data;
	const char *inner = best->path + (target->has_source_directory ? strlen("src/") : 0);
	const char *asgi = find_any(text, WORDS("FastAPI(", "Starlette("));
	const struct application application =
		asgi ? find_application(text, asgi) : (struct application){ 0 };
	const bool needs_server = best->role == ROLE_WEB && !find_any(text, SELF_STARTING_SIGNS);
	AUTO_FREE char *file = path_in_image(target, best->path);

	if (!file)
		return error_no_memory(err);
	if (needs_server && strcmp(path_last_name(inner), "manage.py") == 0)
		return target_set_command(
			target, WORDS("python3", file, "runserver", TARGET_PORT, "--noreload"),
			err);
	if (needs_server && strstr(text, "Flask("))
		return target_set_command(target,
					  WORDS("python3", "-m", "flask", "--app", module, "run",
						"--port", TARGET_PORT),
					  err);
	if (needs_server && application.length > 0)
		return serve_with_uvicorn(target, module, application, err);
	return target_set_command(
		target,
		strchr(inner, '/') ? WORDS("python3", "-m", module) : WORDS("python3", file), err);
}

/*
 * An import's name need not be its package's, so a guess could install a stranger's package. Only
 * these known names are installed.
 */
static int require_frameworks(const char *text, struct target *target, struct vitro_error *err)
{
	static const char *const known[][3] = {
		{ "flask", "import flask\n", "from flask " },
		{ "fastapi", "import fastapi\n", "from fastapi " },
		{ "django", "import django\n", "from django." },
		{ "uvicorn", "import uvicorn\n", "from uvicorn " },
		{ "click", "import click\n", "from click " },
		{ "typer", "import typer\n", "from typer " },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!find_any(text, WORDS(known[i][1], known[i][2])))
			continue;
		TRY(require(target, known[i][0], err));
		TRY(target_note(target, err, "it imports %s, which is therefore installed",
				known[i][0]));
	}
	return 0;
}

static int use_candidate(const struct project *project, const struct candidate *best,
			 struct target *target, struct vitro_error *err)
{
	static const char *const reasons[] = { [ROLE_CLI] = "is a script",
					       [ROLE_LIBRARY] = "is a module",
					       [ROLE_WEB] = "has a web application" };
	AUTO_FREE char *module = NULL;

	target->has_source_directory = starts_with(best->path, "src/");
	module = module_of(target, best->path);
	if (!module)
		return error_no_memory(err);
	TRY(target_set_role(target, project->chosen, best->role, err, "%s %s", best->path,
			    reasons[best->role]));
	if (best->runner_up && !target->is_package)
		TRY(target_note(target, err, "%s was preferred to %s", best->path,
				best->runner_up));
	if (!target->is_package && !target->has_dependencies)
		TRY(require_frameworks(best->text.data, target, err));
	if (target->type.role == ROLE_LIBRARY)
		return set_text(&target->module, module, err);
	return choose_command(best, module, target, err);
}

static int read_manifests(const struct project *project, struct target *target,
			  struct vitro_error *err)
{
	AUTO_BUFFER struct buffer pyproject = { 0 }, requirements = { 0 };

	if (project_has(project, "pyproject.toml"))
		TRY(project_read(project, "pyproject.toml", &pyproject, err));
	/* The file may hold nothing but a linter's configuration. */
	target->is_package = project_has(project, "setup.py") ||
			     find_any(buffer_text(&pyproject),
				      WORDS("[project]", "[build-system]", "[tool.poetry]"));
	if (!project_has(project, "requirements.txt"))
		return 0;
	TRY(project_read(project, "requirements.txt", &requirements, err));
	for (size_t at = 0; at < requirements.size;
	     at += strcspn(requirements.data + at, "\n") + 1) {
		at += strspn(requirements.data + at, " \t\n");
		target->has_dependencies |= at < requirements.size && requirements.data[at] != '#';
	}
	return 0;
}

int detect_python(const struct project *project, struct target *target, struct vitro_error *err)
{
	AUTO(candidate_release) struct candidate best = { 0 };

	target->type.runtime = RUNTIME_PYTHON;
	if (project->file) {
		TRY(consider_file(project, "", project->file, &best, err));
	} else {
		TRY(read_manifests(project, target, err));
		TRY(search(project, "", &best, err));
		TRY(search(project, "src/", &best, err));
	}
	if (best.path)
		return use_candidate(project, &best, target, err);
	if (target->is_package)
		return target_set_role(target, project->chosen, ROLE_LIBRARY, err,
				       "it is a package");
	return with_hint(error_set(err, VITRO_E_BAD_INPUT, "%s has no Python script or package",
				   target->path),
			 err, "name the script itself, or give a Dockerfile with -f");
}
