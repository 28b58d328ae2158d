#include "workflow/audit/collect/interpreters.h"

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/audit/script_languages.list.h"
#include "fs/path.h"

static const struct interpreter interpreters[] = { DATA_SCRIPT_LANGUAGES };

const struct interpreter *interpreter_for_file(const char *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (matches_any_nocase(file, interpreters[i].files))
			return &interpreters[i];
	return NULL;
}

const struct interpreter *interpreter_for_language(const char *language)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (matches_any_nocase(language, interpreters[i].languages))
			return &interpreters[i];
	return NULL;
}

int shebang_words(const char *line, struct strlist *words)
{
	AUTO_FREE char *copy = strdup(line);
	bool has_program = false;

	if (!copy)
		return -1;
	for (char *rest = copy, *word; (word = strsep(&rest, " \t"));) {
		const char *name = path_last_name(word);

		if (!*word || (!has_program && (*word == '-' || strchr(word, '=') ||
						matches_any_nocase(name, "env busybox"))))
			continue;
		TRY(strlist_add(words, has_program ? word : name));
		has_program = true;
	}
	return 0;
}
