#include "workflow/build/recipe.h"

#include <fcntl.h>

#include "workflow/build/dockerignore.h"

#define NPM_CACHE "/tmp/npm"

/*
 * npm's logs and its list of installed packages contain the index's URL, which may hold a password.
 */
static const char npm_cleanup_script[] =
	"for (const path of ['" NPM_CACHE "', 'node_modules/.package-lock.json']) "
	"fs.rmSync(path, {recursive: true, force: true})";

const char *default_base_image(enum target_runtime runtime)
{
	if (runtime == RUNTIME_NODE)
		return "node:lts-slim";
	return runtime == RUNTIME_PYTHON ? "python:3.12-slim" : "ubuntu:22.04";
}

static int add_step(struct build_recipe *recipe, const char *const *words)
{
	return strlist_add_all(&recipe->steps[recipe->step_count++], words);
}

static int plan_node(const struct target *target, struct build_recipe *recipe)
{
	const bool installs = target->has_dependencies || target->has_install_scripts;
	const char *const cache = "--cache=" NPM_CACHE;

	/*
	 * If no dependencies are declared, an existing node_modules may be the only copy of them.
	 */
	if (target->has_dependencies)
		TRY(strlist_add(&recipe->ignored, "node_modules"));
	if (installs) {
		recipe->index = "@npm";
		TRY(add_step(recipe, WORDS("npm", target->has_lock ? "ci" : "install",
					   target->needs_tools ? "--include=dev" : "--omit=dev",
					   "--no-save", "--no-audit", "--no-fund",
					   "--no-update-notifier", cache)));
	}
	if (target->needs_build)
		TRY(add_step(recipe, WORDS("npm", "run", "build", "--no-update-notifier", cache)));
	return recipe->step_count > 0 ? add_step(recipe, WORDS("node", "-e", npm_cleanup_script))
				      : 0;
}

static int plan_python(const struct target *target, struct build_recipe *recipe)
{
	struct strlist *install;

	TRY(strlist_add_all(&recipe->ignored, WORDS(".venv", "venv", "**/__pycache__")));
	TRY(strlist_add_all(&recipe->env,
			    WORDS("PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1")));
	if (!target->is_package)
		TRY(strlist_add(&recipe->env, target->has_source_directory
						      ? "PYTHONPATH=" TARGET_HOME "/src"
						      : "PYTHONPATH=" TARGET_HOME));
	if (!target->is_package && !target->has_dependencies && target->requirements.count == 0)
		return 0;
	recipe->index = "@pip";
	recipe->programs = TARGET_VENV "/bin";
	/*
	 * The base image's own pip installs into it, which saves seconds and works if /usr is
	 * read-only.
	 */
	TRY(add_step(recipe, WORDS("python3", "-m", "venv", "--without-pip",
				   "--system-site-packages", (TARGET_VENV))));
	install = &recipe->steps[recipe->step_count];
	TRY(add_step(recipe, WORDS((TARGET_VENV "/bin/python"), "-m", "pip", "install",
				   "--no-cache-dir", "--disable-pip-version-check")));
	if (target->has_dependencies)
		TRY(strlist_add_all(install, WORDS("-r", "requirements.txt")));
	if (target->is_package)
		TRY(strlist_add(install, "."));
	return strlist_extend(install, &target->requirements);
}

static int plan(const struct target *target, struct build_recipe *recipe)
{
	TRY(strlist_add(&recipe->ignored, "**/.git"));
	if (target->type.role == ROLE_WEB)
		TRY(strlist_add(&recipe->env, "PORT=" TARGET_PORT));
	if (target->type.runtime == RUNTIME_NODE)
		return plan_node(target, recipe);
	if (target->type.runtime == RUNTIME_PYTHON)
		return plan_python(target, recipe);
	if (!target->file && target->libraries.count > 0)
		TRY(strlist_add(&recipe->env,
				"LD_LIBRARY_PATH=" TARGET_HOME ":" TARGET_HOME "/lib"));
	return target->needs_chmod ? add_step(recipe, WORDS("chmod", "+x", target->entry)) : 0;
}

int build_recipe_make(const struct target *target, const char *base, struct build_recipe *recipe,
		      struct vitro_error *err)
{
	AUTO_CLOSE int dir = -1;

	recipe->base = base ? base : default_base_image(target->type.runtime);
	if (plan(target, recipe) < 0)
		return error_no_memory(err);
	if (target->file)
		return 0;
	dir = open(target->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return error_from_errno(err, "cannot open %s", target->path);
	return ignore_load(dir, &recipe->ignored, err);
}

void build_recipe_release(struct build_recipe *recipe)
{
	for (size_t i = 0; i < recipe->step_count; i++)
		strlist_release(&recipe->steps[i]);
	strlist_release(&recipe->ignored);
	strlist_release(&recipe->credentials);
	strlist_release(&recipe->env);
}
