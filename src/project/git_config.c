#include "project/git_config.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/slice.h"
#include "fs/path.h"
#include "host/home.h"

#define MAX_FILE_SIZE (1U << 30)
/* This counts all the files, so that one that includes itself twice cannot multiply. */
#define MAX_INCLUDES 64

struct reader {
	struct gitconfig *config;
	const char *git_dir;
	unsigned includes;
};

int read_git_file(const char *directory, const char *name, int flags, struct buffer *out)
{
	AUTO_FREE char *path = format_text("%s/%s", directory, name);
	AUTO_CLOSE int fd = -1;
	struct stat st;

	if (!path)
		return -1;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | flags);
	if (fd < 0)
		return is_inaccessible(errno) ? 0 : -1;
	TRY(fstat(fd, &st));
	if (!S_ISREG(st.st_mode))
		return 0;
	TRY(read_to_end(fd, MAX_FILE_SIZE, out));
	return 1;
}

void gitconfig_release(struct gitconfig *config)
{
	for (size_t i = 0; i < config->count; i++) {
		free(config->entries[i].key);
		free(config->entries[i].value);
	}
	free(config->entries);
	strlist_release(&config->files);
	*config = (struct gitconfig){ 0 };
}

int gitconfig_add(struct gitconfig *config, const char *key, const char *value)
{
	AUTO_FREE char *own_key = strdup(key);
	AUTO_FREE char *own_value = strdup(value);
	struct gitconfig_entry *entry;

	if (!own_key || !own_value || !(entry = ARRAY_ADD(config->entries, config->count)))
		return -1;
	*entry = (struct gitconfig_entry){ take_pointer(&own_key), take_pointer(&own_value) };
	return 0;
}

const char *gitconfig_get(const struct gitconfig *config, const char *key)
{
	for (size_t i = config->count; i-- > 0;)
		if (strcmp(config->entries[i].key, key) == 0)
			return config->entries[i].value;
	return NULL;
}

bool gitconfig_is_true(const struct gitconfig *config, const char *key)
{
	const char *value = gitconfig_get(config, key);

	return value && matches_any_nocase(value, "true yes on [1-9]*");
}

char *gitconfig_path(const char *directory, const char *value)
{
	AUTO_FREE char *in_home = starts_with(value, "~/") ? user_home_path(value + 2) : NULL;

	return path_clean(directory, in_home ? in_home : value);
}

char *gitconfig_user_file(const char *name)
{
	const char *base = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *directory = gitconfig_path("/", base && *base ? base : "~/.config");

	return directory ? format_text("%s/git/%s", directory, name) : NULL;
}

static int read_name(const char **at, const char *letters, struct buffer *out)
{
	for (; is_one_of(**at, letters); ++*at)
		TRY(buffer_append(out, &(char){ ascii_lower(**at) }, 1));
	*at += strspn(*at, " \t");
	return 0;
}

/* `at` follows the bracket. A malformed header leaves `section` empty. */
static int read_section(const char **at, struct buffer *section)
{
	buffer_release(section);
	TRY(read_name(at, ALPHANUMERIC "-.", section));
	if (**at == '"') {
		TRY(buffer_append(section, ".", 1));
		for (++*at; **at && !is_one_of(**at, "\"\n"); ++*at) {
			*at += **at == '\\' && (*at)[1] && (*at)[1] != '\n';
			TRY(buffer_append(section, *at, 1));
		}
		*at += **at == '"';
	}
	if (**at == ']')
		++*at;
	else
		buffer_release(section);
	return 0;
}

static char unescape_letter(char letter)
{
	return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'b' ? '\b' : letter);
}

static int read_value(const char **at, struct buffer *value)
{
	bool is_quoted = false;
	size_t without_spaces = 0;

	TRY(buffer_reserve(value, 1));
	for (*at += strspn(*at, " \t"); **at && **at != '\n'; ++*at) {
		char letter = **at;
		const bool is_space = !is_quoted && is_one_of(letter, " \t\r");

		if (!is_quoted && is_one_of(letter, "#;"))
			break;
		if (letter == '"') {
			is_quoted = !is_quoted;
			continue;
		}
		if (letter == '\\' && (*at)[1]) {
			*at += 1 + starts_with(*at, "\\\r\n");
			if (**at == '\n')
				continue;
			letter = unescape_letter(**at);
		}
		TRY(buffer_append(value, &letter, 1));
		if (!is_space)
			without_spaces = value->size;
	}
	buffer_resize(value, without_spaces);
	return 0;
}

static bool has_remote(const struct reader *reader, const char *glob)
{
	AUTO_FREE char *path = format_text("%s/config", reader->git_dir);
	AUTO_GITCONFIG struct gitconfig local = { 0 };

	if (!path || gitconfig_read(&local, path, NULL) < 0)
		return false;
	for (size_t i = 0; i < local.count; i++)
		if (fnmatch("remote.*.url", local.entries[i].key, 0) == 0 &&
		    fnmatch(glob, local.entries[i].value, 0) == 0)
			return true;
	return false;
}

/* Users choose their e-mail address by these two kinds of condition. Any other is false. */
static bool is_met(const struct reader *reader, const char *directory, const char *condition)
{
	const bool ignores_case = starts_with(condition, "gitdir/i:");
	const char *value = strchrnul(condition, ':') + 1;
	AUTO_FREE char *path = NULL;
	AUTO_FREE char *real = NULL;

	if (starts_with(condition, "hasconfig:remote.*.url:"))
		return has_remote(reader, strchr(value, ':') + 1);
	if (!ignores_case && !starts_with(condition, "gitdir:"))
		return false;
	path = gitconfig_path(starts_with(value, "./") ? directory : "/*", value);
	real = path ? realpath(path, NULL) : NULL;
	return path && fnmatch(real ? real : path, reader->git_dir,
			       (ignores_case ? FNM_CASEFOLD : 0) |
				       (ends_with(value, "/") ? FNM_LEADING_DIR : 0)) == 0;
}

static int read_entries(struct reader *reader, const char *path);

static int follow_include(struct reader *reader, const char *from, const char *key,
			  const char *value)
{
	AUTO_FREE char *directory = NULL;
	AUTO_FREE char *condition = NULL;
	AUTO_FREE char *path = NULL;
	const bool has_condition = reader->git_dir && fnmatch("includeif.*.path", key, 0) == 0;

	if (!has_condition && strcmp(key, "include.path") != 0)
		return 0;
	if (!(directory = path_clean(from, "..")) || !(path = gitconfig_path(directory, value)))
		return -1;
	if (has_condition) {
		if (!(condition = strdup(strchr(key, '.') + 1)))
			return -1;
		*strrchr(condition, '.') = '\0';
		if (!is_met(reader, directory, condition))
			return 0;
	}
	return reader->includes++ < MAX_INCLUDES ? read_entries(reader, path) : 0;
}

static int parse_entry(const char *section, const char **at, gitconfig_callback *take,
		       void *context)
{
	AUTO_BUFFER struct buffer key = { 0 };
	AUTO_BUFFER struct buffer value = { 0 };

	TRY(buffer_printf(&key, "%s.", section));
	TRY(read_name(at, ALPHANUMERIC "-", &key));
	if (**at == '=') {
		++*at;
		TRY(read_value(at, &value));
	} else {
		TRY(buffer_printf(&value, "true"));
	}
	return take(context, key.data, value.data);
}

int gitconfig_parse(const char *text, gitconfig_callback *take, void *context)
{
	AUTO_BUFFER struct buffer section = { 0 };
	const char *at = text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0);

	while (*(at += strspn(at, WHITE_SPACE))) {
		if (*at == '[') {
			at++;
			TRY(read_section(&at, &section));
			continue;
		}
		if (section.size > 0 && is_one_of(*at, UPPER_CASE LOWER_CASE))
			TRY(parse_entry(section.data, &at, take, context));
		at = strchrnul(at, '\n');
	}
	return 0;
}

struct open_file {
	struct reader *reader;
	const char *path;
};

static int add_entry(void *context, const char *key, const char *value)
{
	const struct open_file *file = context;

	TRY(gitconfig_add(file->reader->config, key, value));
	return follow_include(file->reader, file->path, key, value);
}

static int read_entries(struct reader *reader, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(strlist_add(&reader->config->files, path));
	TRY(read_git_file("", path, 0, &text));
	return gitconfig_parse(buffer_text(&text), add_entry, &(struct open_file){ reader, path });
}

int gitconfig_read(struct gitconfig *config, const char *path, const char *git_dir)
{
	return read_entries(&(struct reader){ config, git_dir, 0 }, path);
}

int gitconfig_read_global(struct gitconfig *config, const char *git_dir)
{
	const char *of_machine = getenv("GIT_CONFIG_SYSTEM"), *chosen = getenv("GIT_CONFIG_GLOBAL");
	const char *skips_machine = getenv("GIT_CONFIG_NOSYSTEM");
	AUTO_FREE char *in_directory = gitconfig_user_file("config");
	AUTO_FREE char *in_home = gitconfig_path("/", "~/.gitconfig");

	if (!in_directory || !in_home)
		return -1;
	if (!skips_machine || !matches_any_nocase(skips_machine, "true yes on 1"))
		TRY(gitconfig_read(config, of_machine ? of_machine : "/etc/gitconfig", git_dir));
	if (!chosen)
		TRY(gitconfig_read(config, in_directory, git_dir));
	return gitconfig_read(config, chosen ? chosen : in_home, git_dir);
}

static int print_quoted(struct slice text, struct buffer *out)
{
	TRY(buffer_append(out, " \"", 2));
	for (const char *at = text.at; at < slice_end(text); at++) {
		if (is_one_of(*at, "\"\\\n"))
			TRY(buffer_append(out, "\\", 1));
		TRY(buffer_append(out, *at == '\n' ? "n" : at, 1));
	}
	return buffer_append(out, "\"", 1);
}

int gitconfig_print(const struct gitconfig *config, struct buffer *out)
{
	struct slice section = { 0 };

	for (size_t i = 0; i < config->count; i++) {
		const char *key = config->entries[i].key, *value = config->entries[i].value;
		const char *first_dot = strchr(key, '.'), *last_dot = strrchr(key, '.');

		if (!section.at || section.size != (size_t)(last_dot - key) ||
		    memcmp(section.at, key, section.size) != 0) {
			section = slice_between(key, last_dot);
			TRY(buffer_printf(out, "[%.*s", (int)(first_dot - key), key));
			if (first_dot < last_dot)
				TRY(print_quoted(slice_between(first_dot + 1, last_dot), out));
			TRY(buffer_printf(out, "]\n"));
		}
		TRY(buffer_printf(out, "\t%s =", last_dot + 1));
		if (value[strspn(value, ALPHANUMERIC "+-*./:@_")])
			TRY(print_quoted(slice_of(value), out));
		else
			TRY(buffer_printf(out, " %s", value));
		TRY(buffer_append(out, "\n", 1));
	}
	return 0;
}
