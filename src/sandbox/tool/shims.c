#include "sandbox/tool/shims.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/slice.h"
#include "base/text/text_file.h"
#include "fs/path.h"
#include "fs/program.h"
#include "host/home.h"
#include "host/subprocess.h"
#include "image/store/store.h"

#define MAX_FILE_SIZE (1U << 20)

/* pyenv and the managers that share its layout: ROOT/shims, ROOT/version and ROOT/versions. */
static const struct manager {
	const char *root_variable; /* each of its shims sets this */
	const char *version_variable;
	const char *version_file;
} managers[] = {
	{ "PYENV_ROOT", "PYENV_VERSION", ".python-version" },
	{ "RBENV_ROOT", "RBENV_VERSION", ".ruby-version" },
	{ "NODENV_ROOT", "NODENV_VERSION", ".node-version" },
	{ "GOENV_ROOT", "GOENV_VERSION", ".go-version" },
};

static bool read_setting_file(const char *directory, const char *name, struct buffer *text)
{
	AUTO_FREE char *path = path_clean(directory, name);
	AUTO_CLOSE int file = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	struct stat st;

	buffer_release(text);
	return file >= 0 && fstat(file, &st) == 0 && S_ISREG(st.st_mode) &&
	       read_to_end(file, MAX_FILE_SIZE, text) == 0 && text_file_normalise(text) >= 0;
}

/* Moves to the parent directory, where "" stands for the root. Returns false after that. */
static bool ascend(char *directory)
{
	char *slash = strrchr(directory, '/');

	if (slash)
		*slash = '\0';
	return slash;
}

/*
 * Sets `path` to bin/`name` of the version, or else of the newest one that continues it as `suffix`
 * says. Only entries of `versions` count, because a project's file may have named the version.
 */
static int find_in_version(const char *versions, struct slice version, const char *suffix,
			   const char *name, char **path)
{
	AUTO_STRLIST struct strlist installed = { 0 };
	const char *best = NULL;

	if (directory_entries(AT_FDCWD, versions, &installed) < 0)
		return is_inaccessible(errno) ? 0 : -1;
	for (size_t i = 0; i < installed.count && !slice_is(version, best ? best : ""); i++) {
		const char *one = installed.items[i];

		if (slice_is(version, one) ||
		    (strncmp(one, version.at, version.size) == 0 &&
		     fnmatch(suffix, one + version.size, FNM_EXTMATCH) == 0 &&
		     (!best || strverscmp(one, best) > 0)))
			best = one;
	}
	if (best && !(*path = format_text("%s/%s/bin/%s", versions, best, name)))
		return -1;
	if (best && !is_executable_file(*path))
		free(take_pointer(path));
	return 0;
}

static int not_installed(const char *shim, const char *version, struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_NO_SUCH_PATH,
			  "%s is a shim, and the selected version (%.*s) has no such program", shim,
			  (int)strcspn(version, "\n"), version),
		err, "install or select a version that has it, or give the program's path");
}

static int read_versions(const struct manager *manager, const char *root, struct buffer *text)
{
	const char *chosen = program_from_env(manager->version_variable, NULL);
	AUTO_FREE char *directory = getcwd(NULL, 0);

	if (chosen)
		return buffer_printf(text, "%s", chosen);
	for (bool more = directory; more; more = ascend(directory))
		if (read_setting_file(directory, manager->version_file, text))
			return 0;
	return read_setting_file(root, "version", text) && text->size > 0
		       ? 0
		       : buffer_printf(text, "system");
}

/* Leaves `path` NULL if the shim passes on to the next program on PATH. */
static int follow_shim(const struct manager *manager, const char *shim, char **path,
		       struct vitro_error *err)
{
	AUTO_FREE char *root = path_clean(shim, "../..");
	AUTO_FREE char *versions = path_clean(shim, "../../versions");
	AUTO_BUFFER struct buffer text = { 0 };
	bool has_system = false;

	if (!root || !versions || read_versions(manager, root, &text) < 0)
		return error_no_memory(err);
	for (const char *at = buffer_text(&text); *at && !*path; at += strspn(at, ": \t\n")) {
		const struct slice version = { at, strcspn(at, *at == '#' ? "\n" : ": \t\n") };

		has_system |= slice_is(version, "system");
		if (find_in_version(versions, version, "+(.+([0-9]))", path_last_name(shim), path) <
		    0)
			return error_from_errno(err, "cannot list %s", versions);
		at += version.size;
	}
	return *path || has_system ? 0 : not_installed(shim, buffer_text(&text), err);
}

static struct slice unquote(struct slice text)
{
	text = slice_trim(text);
	if (text.size == 0 || !strchr("\"'", text.at[0]))
		return text;
	slice_skip(&text, text.at[0] == '"' ? "\"" : "'");
	return slice_before(text, text.at[-1] == '"' ? "\"" : "'");
}

/* Returns the string that a line of TOML gives to `key`, or an empty slice. */
static struct slice toml_string(const struct buffer *text, const char *key)
{
	for (struct slice rest = slice_of(buffer_text(text)); rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');

		if (slice_is(unquote(slice_split(&line, '=')), key) && line.size > 0)
			return unquote(line);
	}
	return slice_of("");
}

/* The order is rustup's: the variable, the nearest override or toolchain file, the default. */
static char *choose_toolchain(const char *home)
{
	struct slice name = slice_of(program_from_env("RUSTUP_TOOLCHAIN", ""));
	AUTO_BUFFER struct buffer settings = { 0 }, file = { 0 };
	AUTO_FREE char *directory = getcwd(NULL, 0);

	read_setting_file(home, "settings.toml", &settings);
	for (bool more = directory; more && name.size == 0; more = ascend(directory)) {
		name = toml_string(&settings, directory);
		if (name.size == 0 && (read_setting_file(directory, "rust-toolchain", &file) ||
				       read_setting_file(directory, "rust-toolchain.toml", &file)))
			name = strchr(buffer_text(&file), '[')
				       ? toml_string(&file, "channel")
				       : slice_trim(slice_of(buffer_text(&file)));
	}
	if (name.size == 0)
		name = toml_string(&settings, "default_toolchain");
	return strndup(name.at, name.size);
}

static int follow_rustup(const char *proxy, char **path, struct vitro_error *err)
{
	const char *chosen = program_from_env("RUSTUP_HOME", NULL);
	AUTO_FREE char *home = chosen ? home_make_absolute(chosen) : user_home_path(".rustup");
	AUTO_FREE char *toolchains = home ? path_clean(home, "toolchains") : NULL;
	AUTO_FREE char *name = home ? choose_toolchain(home) : NULL;
	struct utsname system;
	char triple[sizeof(system.machine) + 4];

	if (!toolchains || !name || uname(&system) < 0)
		return error_from_errno(err, "cannot find rustup's toolchains");
	stpcpy(stpcpy(stpcpy(triple, "-"), system.machine), "-*");
	if (find_in_version(toolchains, slice_of(name), triple, path_last_name(proxy), path) < 0)
		return error_from_errno(err, "cannot list %s", toolchains);
	return *path ? 0 : not_installed(proxy, name[0] ? name : "none", err);
}

/* A proxy is a hard or a symbolic link to the manager's own program, which lies beside it. */
static bool is_proxy_of(const char *program, const char *beside)
{
	AUTO_FREE char *manager = path_clean(program, beside);
	struct stat own, other;

	return manager && strcmp(manager, program) != 0 && stat(program, &own) == 0 &&
	       stat(manager, &other) == 0 && is_same_file(&own, &other);
}

static int follow(const char *found, char **path, struct vitro_error *err)
{
	AUTO_FREE char *directory = path_clean(found, "..");
	char text[1024] = "";

	if (!directory)
		return error_no_memory(err);
	if (is_proxy_of(found, "../rustup"))
		return follow_rustup(found, path, err);
	if (!ends_with(directory, "/shims") && !is_proxy_of(found, "../volta-shim"))
		return (*path = strdup(found)) ? 0 : error_no_memory(err);
	read_text(AT_FDCWD, found, text, sizeof(text));
	for (size_t i = 0; i < ARRAY_SIZE(managers); i++)
		if (strstr(text, managers[i].root_variable))
			return follow_shim(&managers[i], found, path, err);
	return with_hint(error_set(err, VITRO_E_USAGE,
				   "%s is the shim of a version manager that vitro cannot read",
				   found),
			 err, "give the program's own path, as in: --tool \"$(mise which %s)\"",
			 path_last_name(found));
}

int find_behind_shims(const char *name, char **path, struct vitro_error *err)
{
	const bool is_path = strchr(name, '/');
	AUTO_FREE char *absolute = is_path ? home_make_absolute(name) : NULL;
	const char *dirs = program_from_env("PATH", "/usr/local/bin:/usr/bin:/bin");
	char candidate[PATH_MAX];

	*path = NULL;
	if (is_path && (!absolute || !is_executable_file(absolute)))
		return with_hint(error_set(err, VITRO_E_NO_SUCH_PATH, "%s is not a program", name),
				 err, "name an executable file, or a program on PATH");
	if (is_path)
		TRY(follow(absolute, path, err));
	/* A relative entry would find a program in the very directory that is under test. */
	while (!*path &&
	       search_path_next(&dirs, path_last_name(name), candidate, sizeof(candidate)))
		if (candidate[0] == '/' && is_executable_file(candidate))
			TRY(follow(candidate, path, err));
	return *path ? 0
		     : with_hint(error_set(err, VITRO_E_NO_SUCH_PATH, "there is no %s on your PATH",
					   name),
				 err, "install it on this machine, or give its path");
}
