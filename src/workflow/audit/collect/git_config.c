/* Parses the syntax of git-config(1), but continues past errors that Git would reject. */
#include "workflow/audit/collect/git_config.h"

#include "base/buffer.h"
#include "base/text/affix.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"

#define MAX_VALUES 100
#define NAME ALPHANUMERIC "-"

enum section { SECTION_OTHER, SECTION_CORE, SECTION_INCLUDE };

void git_config_release(struct git_config *config)
{
	strlist_release(&config->hooks_paths);
	strlist_release(&config->includes);
}

bool is_git_config(const char *path)
{
	return strstr(path_last_name(path), "config") &&
	       matches_any_nocase(path,
				  "*.git/config *.git/*config.worktree */.git/modules/*/config "
				  "*/.gitconfig */.config/git/config */etc/gitconfig");
}

static bool is_word(const char *text, size_t size, const char *word)
{
	return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

/* `*cursor` is just after the bracket. */
static enum section read_section(const char **cursor)
{
	const char *name = *cursor;
	const size_t size = strspn(name, NAME);
	const char *at = name + size;

	for (bool is_quoted = false; *at && *at != '\n' && (is_quoted || *at != ']'); at++) {
		is_quoted ^= *at == '"';
		at += *at == '\\' && at[1];
	}
	*cursor = at;
	if (is_word(name, size, "core") && name[size] == ']')
		return SECTION_CORE;
	return is_word(name, size, "include") || is_word(name, size, "includeIf") ? SECTION_INCLUDE
										  : SECTION_OTHER;
}

/* `*cursor` is just after the equals sign. */
static int read_value(const char **cursor, struct buffer *value)
{
	const char *at = *cursor + strspn(*cursor, " \t");
	bool is_quoted = false;
	size_t kept = 0; /* the length without trailing blanks */

	TRY(buffer_append(value, "", 0));
	for (; *at && *at != '\n' && (is_quoted || !is_one_of(*at, "#;")); at++) {
		if (*at == '"') {
			is_quoted = !is_quoted;
		} else if (starts_with(at, "\\\n") || starts_with(at, "\\\r\n")) {
			at = strchr(at, '\n');
		} else {
			at += *at == '\\' && at[1];
			TRY(buffer_append(value, at, 1));
			kept = is_quoted || !is_one_of(*at, WHITE_SPACE) ? value->size : kept;
		}
	}
	buffer_resize(value, kept);
	*cursor = at;
	return 0;
}

static int read_setting(const char **cursor, enum section section, struct git_config *config)
{
	const char *key = *cursor;
	const size_t size = strspn(key, NAME);
	AUTO_BUFFER struct buffer value = { 0 };
	struct strlist *values = NULL;

	*cursor += size + strspn(key + size, " \t");
	if (**cursor != '=')
		return 0;
	++*cursor;
	TRY(read_value(cursor, &value));
	if (section == SECTION_CORE && is_word(key, size, "hooksPath"))
		values = &config->hooks_paths;
	else if (section == SECTION_INCLUDE && is_word(key, size, "path"))
		values = &config->includes;
	if (!values || strlist_has(values, value.data))
		return 0;
	if (values->count < MAX_VALUES)
		return strlist_add(values, value.data);
	errno = EFBIG;
	return -1;
}

int git_config_parse(const char *text, struct git_config *config)
{
	enum section section = SECTION_OTHER;

	while (*text) {
		if (is_one_of(*text, "#;"))
			text = strchrnul(text, '\n');
		else if (is_one_of(*text, NAME))
			TRY(read_setting(&text, section, config));
		else if (*text++ == '[')
			section = read_section(&text);
	}
	return 0;
}
