/* Finds the target, and decides which runtime's detection is to look at it. */
#include "workflow/build/detect/target.h"

#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/set_text.h"
#include "base/text/utf8.h"
#include "fs/path.h"
#include "host/subprocess.h"
#include "workflow/build/detect/project.h"
#include "workflow/build/dockerignore.h"

void target_clear(struct target *target)
{
	free(target->path);
	free(target->file);
	free(target->evidence);
	free(target->module);
	free(target->entry);
	free(target->loader);
	strlist_release(&target->notes);
	strlist_release(&target->command);
	strlist_release(&target->requirements);
	strlist_release(&target->libraries);
	strlist_release(&target->exports);
	*target = (struct target){ 0 };
}

int target_set_command(struct target *target, const char *const *words, struct vitro_error *err)
{
	strlist_release(&target->command);
	for (; *words; words++) {
		if (!utf8_is_valid(*words, strlen(*words)))
			return with_hint(
				error_set(err, VITRO_E_BAD_INPUT,
					  "an image's command cannot hold %s: it is not UTF-8",
					  *words),
				err, "rename the file");
		if (strlist_add(&target->command, *words) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int target_set_role(struct target *target, enum target_role chosen, enum target_role role,
		    struct vitro_error *err, const char *format, ...)
{
	char reason[1024];
	va_list values;

	va_start(values, format);
	vsnprintf(reason, sizeof(reason), format, values);
	va_end(values);
	target->type.role = chosen ? chosen : role;
	return set_text(&target->evidence, target->type.role == role ? reason : "--type says so",
			err);
}

int target_note(struct target *target, struct vitro_error *err, const char *format, ...)
{
	char note[1024];
	va_list values;

	va_start(values, format);
	vsnprintf(note, sizeof(note), format, values);
	va_end(values);
	return strlist_add(&target->notes, note) < 0 ? error_no_memory(err) : 0;
}

static bool is_javascript(const char *name)
{
	return ends_with(name, ".js") || ends_with(name, ".mjs") || ends_with(name, ".cjs");
}

static int runtime_of_file(const struct project *project, const char *name, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (is_javascript(name))
		return RUNTIME_NODE;
	if (ends_with(name, ".py"))
		return RUNTIME_PYTHON;
	TRY(project_read_head(project, name, &text, err));
	if (is_script_for(text.data, "node"))
		return RUNTIME_NODE;
	if (is_script_for(text.data, "python"))
		return RUNTIME_PYTHON;
	return is_script_for(text.data, "/") || strncmp(text.data, ELFMAG, SELFMAG) == 0
		       ? RUNTIME_BINARY
		       : RUNTIME_UNKNOWN;
}

static int detect_file(const struct project *project, struct target *target,
		       struct vitro_error *err)
{
	int runtime = (int)target->type.runtime;

	if (runtime == RUNTIME_UNKNOWN)
		TRY(runtime = runtime_of_file(project, project->file, err));
	target->type.runtime = (enum target_runtime)runtime;
	if (runtime == RUNTIME_NODE)
		return detect_node(project, target, err);
	if (runtime == RUNTIME_PYTHON)
		return detect_python(project, target, err);
	return detect_binary(project, project->file, target, err);
}

static const char *python_manifest(const struct project *project)
{
	static const char *const names[] = { "pyproject.toml", "setup.py", "requirements.txt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (project_has(project, names[i]))
			return names[i];
	return NULL;
}

/* For each runtime, a file at the top of the directory that indicates it, or NULL. */
struct indicators {
	const char *of[RUNTIME_BINARY + 1];
	const char *second_program;
};

static bool holds_python(const struct project *project, const char *name)
{
	AUTO_STRLIST struct strlist inside = { 0 };
	AUTO_FREE char *init = format_text("%s/__init__.py", name);
	AUTO_FREE char *start = format_text("%s/__main__.py", name);

	if (strcmp(name, "src") == 0 && project_list(project, name, ".py", &inside, NULL) == 0 &&
	    inside.count > 0)
		return true;
	return init && start && (project_has(project, init) || project_has(project, start));
}

static int find_indicators(const struct project *project, const struct strlist *names,
			   struct indicators *indicators, struct vitro_error *err)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		int runtime = holds_python(project, name) ? RUNTIME_PYTHON : RUNTIME_UNKNOWN;

		if (project_has(project, name))
			TRY(runtime = runtime_of_file(project, name, err));
		if (runtime == RUNTIME_BINARY && (ends_with(name, ".so") || strstr(name, ".so.")))
			continue;
		if (runtime == RUNTIME_BINARY && indicators->of[runtime])
			indicators->second_program = name;
		else if (!indicators->of[runtime])
			indicators->of[runtime] = name;
	}
	return 0;
}

static int error_ambiguous(const struct target *target, const struct indicators *indicators,
			   struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT,
			  "cannot tell what %s is: %s suggests Node, and %s suggests Python",
			  target->path, indicators->of[RUNTIME_NODE],
			  indicators->of[RUNTIME_PYTHON]),
		err, "choose with --type node or --type python");
}

static int detect_program(const struct project *project, const struct indicators *indicators,
			  struct target *target, struct vitro_error *err)
{
	if (!indicators->of[RUNTIME_BINARY])
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "cannot tell what %s is: it has no package.json, no Python "
				  "project and no program at its top",
				  target->path),
			err, "name the program itself, or give a Dockerfile with -f");
	if (indicators->second_program)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s has more than one program, such as %s and %s",
					   target->path, indicators->of[RUNTIME_BINARY],
					   indicators->second_program),
				 err, "name the one to build");
	return detect_binary(project, indicators->of[RUNTIME_BINARY], target, err);
}

static int detect_directory(struct project *project, struct target *target, struct vitro_error *err)
{
	enum target_runtime *runtime = &target->type.runtime;
	AUTO_STRLIST struct strlist names = { 0 };
	struct indicators indicators = { 0 };

	TRY(project_list(project, ".", "", &names, err));
	if (names.count == 0)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "there is nothing to build: the directory %s is empty",
				 target->path);
	TRY(ignore_load(project->dir, &project->ignored, err));
	indicators.of[RUNTIME_NODE] = project_has(project, "package.json") ? "package.json" : NULL;
	indicators.of[RUNTIME_PYTHON] = python_manifest(project);
	/* A manifest outweighs any loose file. */
	if (*runtime == RUNTIME_BINARY ||
	    (!indicators.of[RUNTIME_NODE] && !indicators.of[RUNTIME_PYTHON]))
		TRY(find_indicators(project, &names, &indicators, err));
	if (!*runtime && indicators.of[RUNTIME_NODE] && indicators.of[RUNTIME_PYTHON])
		return error_ambiguous(target, &indicators, err);
	if (*runtime == RUNTIME_NODE || (!*runtime && indicators.of[RUNTIME_NODE]))
		return detect_node(project, target, err);
	if (*runtime == RUNTIME_PYTHON || (!*runtime && indicators.of[RUNTIME_PYTHON]))
		return detect_python(project, target, err);
	return detect_program(project, &indicators, target, err);
}

static int locate(const char *given, struct target *target, struct vitro_error *err)
{
	AUTO_FREE char *on_path = NULL;
	struct stat st;

	if (!strchr(given, '/') && lstat(given, &st) < 0)
		program_find(given, &on_path, NULL);
	target->path = realpath(on_path ? on_path : given, NULL);
	if (!target->path || stat(target->path, &st) < 0)
		return error_from_path(err, "cannot find the target %s", given);
	if (S_ISDIR(st.st_mode))
		return 0;
	if (!S_ISREG(st.st_mode))
		return error_set(err, VITRO_E_BAD_INPUT, "%s is neither a file nor a directory",
				 given);
	/*
	 * A program may behave according to the name of the symbolic link through which it is
	 * called.
	 */
	return set_text(&target->file, path_last_name(given), err);
}

static void project_release(struct project *project)
{
	close_fd(&project->dir);
	strlist_release(&project->ignored);
}

int target_detect(const char *given, struct target_type chosen, struct target *target,
		  struct vitro_error *err)
{
	AUTO(project_release) struct project project = { .dir = -1, .chosen = chosen.role };
	AUTO_FREE char *directory = NULL;

	TRY(locate(given, target, err));
	target->type.runtime = chosen.runtime;
	project.file = target->file ? path_last_name(target->path) : NULL;
	directory = path_clean(target->path, target->file ? ".." : ".");
	project.dir = directory ? open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	if (project.dir < 0)
		return error_from_errno(err, "cannot open %s", target->path);
	return target->file ? detect_file(&project, target, err)
			    : detect_directory(&project, target, err);
}
