/* Renders audit reports for the terminal and for files. */
#pragma once

#include <vitro.h>

/* The JSON text of a report for each image. */
struct audit_texts {
	char **items;
	size_t count;
};

/* Takes ownership of `json`, even on failure. */
int audit_texts_take(struct audit_texts *texts, char *json, struct vitro_error *err);
void audit_texts_release(struct audit_texts *texts);

/* Fails if the extension of a --report path names no format. Called before the audit runs. */
int audit_check_format(const char *path, struct vitro_error *err);
/* Renders the contents for the file `path`, without the last newline. The caller frees `*text`. */
int audit_render(const struct audit_texts *texts, const char *path, char **text,
		 struct vitro_error *err);
/* Prints the summary on stdout. On failure, prints the error and returns false. */
bool audit_summarise(const struct audit_texts *texts, struct vitro_error *err);
