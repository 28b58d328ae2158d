#include "workflow/audit/credentials/uploads.h"

#include <string.h>

#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/attribution/invocation.h"

#define RSYNC_FILTERS "--exclude* --filter* --files-from*"
/* Those whose value is the next argument, and may be the name of a file. */
#define RSYNC_OPTIONS_WITH_VALUE "--exclude --include --filter --rsh --*-from --*-file --*-dest"

void uploads_release(struct uploads *uploads)
{
	strlist_release(&uploads->paths);
}

static int add_path(struct uploads *uploads, const struct seen_command *command, const char *name,
		    size_t size)
{
	AUTO_FREE char *copy = strndup(name, size);

	if (!copy)
		return -1;
	if (size == 0 || (*copy != '/' && !command->cwd))
		return 0;
	return strlist_take(&uploads->paths, path_clean(command->cwd ? command->cwd : "/", copy));
}

/* A field is NAME=@FILE,FILE or NAME=<FILE. A file may be quoted, and followed by ;type=TYPE. */
static int add_form_field(struct uploads *uploads, const struct seen_command *command,
			  const char *field)
{
	const char *at = strchr(field, '=');

	if (!at || (at[1] != '@' && at[1] != '<'))
		return 0;
	for (at++; at; at = strchr(at, ',')) {
		const bool is_quoted = *++at == '"';
		const size_t size = is_quoted ? strcspn(++at, "\"") : strcspn(at, ";,");

		TRY(add_path(uploads, command, at, size));
		at += size;
	}
	return 0;
}

/* Returns what follows the first of `letters` in a group of short options, or NULL. */
static const char *after_short_option(const char *word, const char *letters)
{
	const char *letter = word[0] == '-' && word[1] != '-' ? strpbrk(word, letters) : NULL;

	return letter ? letter + 1 : NULL;
}

static int find_form_files(struct uploads *uploads, const struct seen_command *command)
{
	const struct strlist *argv = &command->argv;

	for (size_t i = 1; i < argv->count; i++) {
		const char *field = strcmp(argv->items[i], "--form") == 0
					    ? ""
					    : after_short_option(argv->items[i], "F");

		if (field && !*field && i + 1 < argv->count)
			field = argv->items[++i];
		if (field)
			TRY(add_form_field(uploads, command, field));
	}
	return 0;
}

static bool is_remote(const char *operand)
{
	return operand[strcspn(operand, ":/")] == ':';
}

/* The sources are the operands before one that is remote. `letters` are options with a value. */
static int find_sources(struct uploads *uploads, const struct seen_command *command,
			const char *letters)
{
	AUTO_UPLOADS struct uploads local = { 0 };

	for (size_t i = 1; i < command->argv.count; i++) {
		const char *word = command->argv.items[i];
		const char *value = after_short_option(word, letters);

		if (word[0] == '-') {
			uploads->is_filtered |= matches_any_nocase(word, RSYNC_FILTERS) ||
						(value && value[-1] == 'f');
			if (value ? !*value : matches_any_nocase(word, RSYNC_OPTIONS_WITH_VALUE))
				i++;
		} else if (is_remote(word)) {
			TRY(strlist_extend(&uploads->paths, &local.paths));
			strlist_release(&local.paths);
		} else {
			TRY(add_path(&local, command, word, strlen(word)));
		}
	}
	return 0;
}

int uploads_find(struct uploads *uploads, const struct seen_command *command)
{
	const char *program = command_program(command);

	if (strcmp(program, "curl") == 0)
		return find_form_files(uploads, command);
	if (strcmp(program, "scp") == 0)
		return find_sources(uploads, command, "cDFiJloPSX");
	return strcmp(program, "rsync") == 0 ? find_sources(uploads, command, "BefMT") : 0;
}
