/* An audit's reports, for people and in files. */
#pragma once

#include <vitro.h>

/* The JSON text of a report for each image. */
struct audit_texts {
	char **items;
	size_t count;
};

/* Takes `json` over, also on failure. */
int audit_texts_take(struct audit_texts *texts, char *json, struct vitro_error *err);
void audit_texts_release(struct audit_texts *texts);

/* Fails, before the run, for a --report whose extension names no format. */
int audit_check_format(const char *path, struct vitro_error *err);
/* The text of the file `path`, without its last newline. The caller frees it. */
int audit_render(const struct audit_texts *texts, const char *path, char **text,
		 struct vitro_error *err);
/* On stdout. After a failure, which it says, it returns false. */
bool audit_summarise(const struct audit_texts *texts, struct vitro_error *err);
