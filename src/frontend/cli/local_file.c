#include "frontend/cli/local_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/text/affix.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/output/text.h"
#include "fs/path.h"
#include <limits.h>

#define DEFAULT_WORKDIR "/sandbox"

static bool is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool local_file_is_system(const char *path)
{
	static const char *const directories[] = { "/usr", "/bin", "/sbin", "/lib", "/lib64",
						   "/etc", "/dev", "/proc", "/sys", "/run" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (path_is_within(path, directories[i]))
			return true;
	return false;
}

bool local_file_exists(const char *word)
{
	struct stat status;

	if (local_file_is_system(word) || stat(word, &status) < 0)
		return false;
	/* The "test" of `npm test` is not a path, and every sandbox has a /tmp and a "..". */
	if (S_ISDIR(status.st_mode))
		return *word != '/' && strchr(word, '/') && word[strspn(word, "./")];
	return S_ISREG(status.st_mode);
}

static bool directory_holds(const char *directory, const char *rest)
{
	char path[PATH_MAX];
	struct stat status;

	return snprintf(path, sizeof(path), "%s%s", directory, rest) < (int)sizeof(path) &&
	       lstat(path, &status) == 0;
}

/* Whether copying or mounting `paths` puts something at `wanted`. */
static bool provides(const struct pair *paths, const char *workdir, const char *wanted)
{
	AUTO_FREE char *destination = path_clean(workdir, paths->second ? paths->second : ".");

	if (!destination || path_is_within(destination, wanted))
		return true;
	if (!path_is_within(wanted, destination))
		return false;

	const char *rest = wanted + (strcmp(destination, "/") == 0 ? 0 : strlen(destination));

	if (is_directory(paths->first))
		return directory_holds(paths->first, rest);
	return strcmp(rest + 1, basename(paths->first)) == 0;
}

static bool flags_provide(const struct invocation *call, const char *workdir, const char *wanted)
{
	bool provided = false;

	for (int i = 0; i < call->setting_count && !provided; i++) {
		const struct setting *setting = &call->settings[i];
		AUTO_PAIR struct pair paths = { 0 };
		bool writable;

		if (setting->id == setting_flag("rootfs"))
			provided = directory_holds(setting->value, wanted);
		else if (setting->id == setting_flag("copy"))
			value_parse_copy(setting->value, &paths, NULL);
		else if (setting->id == setting_flag("volume"))
			value_parse_volume(setting->value, &paths, &writable, NULL);
		if (paths.first)
			provided = provides(&paths, workdir, wanted);
	}
	return provided;
}

/* Packing into a pipe with no reader detects a missing path without copying anything. */
static bool sandbox_lacks(const struct vitro_sandbox *sandbox, const char *path)
{
	AUTO_CLOSE int reader = -1, writer = -1;

	if (make_pipe(&reader, &writer) < 0)
		return false;
	close_fd(&reader);
	return vitro_sandbox_pack(sandbox, path, writer, NULL) == VITRO_E_NO_SUCH_PATH;
}

/* Returns the path to give to `vitro cp`, which does not know about this command's -w. */
static const char *path_for_cp(const struct job *job, const char *word, char buffer[PATH_MAX])
{
	const char *workdir = invocation_value(job->call, FLAG_WORKDIR);

	if (!workdir || *word == '/' ||
	    snprintf(buffer, PATH_MAX, "%s/%s", workdir, word) >= PATH_MAX)
		return word;
	return buffer;
}

/* Returns NULL if there is no project. */
static char *project_target(const struct invocation *call)
{
	const char *text = invocation_value(call, setting_flag("project"));
	AUTO_PAIR struct pair paths = { 0 };

	if (!text || value_parse_copy(text, &paths, NULL) < 0)
		return NULL;
	return paths.second ? path_clean("/", paths.second) : realpath(paths.first, NULL);
}

bool local_file_is_missing(const struct job *job, const char *word)
{
	const char *chosen = invocation_value(job->call, FLAG_WORKDIR);
	AUTO_FREE char *project = project_target(job->call);
	AUTO_FREE char *workdir =
		path_clean(project ? project : DEFAULT_WORKDIR, chosen ? chosen : ".");
	AUTO_FREE char *wanted = workdir ? path_clean(workdir, word) : NULL;
	char path[PATH_MAX];

	if (job->sandbox)
		return sandbox_lacks(job->sandbox, path_for_cp(job, word, path));
	return wanted && !(project && path_is_within(wanted, project)) &&
	       !flags_provide(job->call, workdir, wanted);
}

static bool is_nested(const char *word)
{
	return strchr(starts_with(word, "./") ? word + 2 : word, '/') != NULL;
}

static void write_copy_flag(const char *word)
{
	fputs("add --copy ", stderr);
	text_write_quoted(stderr, word);
	/* With no DST, a file would lose its directories and a directory its name. */
	if (is_nested(word) || is_directory(word)) {
		fputc(':', stderr);
		text_write_quoted(stderr, word);
	}
}

static void write_cp_command(const struct job *job, const char *word)
{
	const char *directory = *word == '/' ? "/" : invocation_value(job->call, FLAG_WORKDIR);

	/* `cp` does not create missing directories, but extracting an archive does. */
	if (is_nested(word)) {
		fputs(*word == '/' ? "copy it in with: tar -cC / " : "copy it in with: tar -c ",
		      stderr);
		fputs(*word == '-' ? "./" : "", stderr);
		text_write_quoted(stderr, word + strspn(word, "/"));
		fputs(" | vitro cp - ", stderr);
	} else {
		fputs("copy it in with: vitro cp ", stderr);
		fputs(*word == '-' || value_find_sandbox_colon(word) ? "./" : "", stderr);
		text_write_quoted(stderr, word);
		fputc(' ', stderr);
	}
	text_write_quoted(stderr, vitro_sandbox_name(job->sandbox));
	fputc(':', stderr);
	text_write_quoted(stderr, directory ? directory : ".");
}

void local_file_hint(const struct job *job, const char *word, bool is_program)
{
	fputs("hint: ", stderr);
	if (is_program && !strchr(word, '/')) {
		fputs("call it as ./", stderr);
		text_write_quoted(stderr, word);
		fputs(", and ", stderr);
	}
	if (job->sandbox)
		write_cp_command(job, word);
	else
		write_copy_flag(word);
	fputc('\n', stderr);
}
