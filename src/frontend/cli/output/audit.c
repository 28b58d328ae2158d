#include "frontend/cli/output/audit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/text.h"

static const char *format_of(const char *path)
{
	static const char *const formats[][2] = {
		{ ".html", "html" },   { ".md", "md" },	    { ".json", "json" },
		{ ".sarif", "sarif" }, { ".xml", "junit" }, { ".sarif.json", "sarif" },
	};
	const char *format = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strlen(path) >= strlen(formats[i][0]) &&
		    strcasecmp(path + strlen(path) - strlen(formats[i][0]), formats[i][0]) == 0)
			format = formats[i][1];
	return format;
}

int audit_check_format(const char *path, struct vitro_error *err)
{
	if (format_of(path))
		return 0;
	return with_hint(error_set(err, VITRO_E_USAGE, "cannot tell the format of %s", path), err,
			 "end its name with .html, .md, .json, .sarif or .xml (JUnit)");
}

static int render(const struct strlist *texts, const char *format, char **text,
		  struct vitro_error *err)
{
	return vitro_audit_render((const char *const *)texts->items, texts->count, format, text,
				  err);
}

int audit_render(const struct strlist *texts, const char *path, char **text,
		 struct vitro_error *err)
{
	const int code = render(texts, format_of(path), text, err);

	if (code == 0)
		(*text)[strlen(*text) - 1] = '\0';
	return code;
}

bool audit_summarise(const struct strlist *texts, struct vitro_error *err)
{
	char *text;

	if (render(texts, text_wants_colour() ? "ansi" : "text", &text, err) < 0) {
		print_error(err);
		return false;
	}
	fputs(text, stdout);
	free(text);
	return true;
}
