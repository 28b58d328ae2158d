/* Holds the contents of the changed files that the rules judge by what is in them. */
#pragma once

#include "workflow/audit/collect/changes.h"

/*
 * Each text has its secrets masked. It is "" if there was no file, the target for a symbolic link,
 * and NULL if it is binary, too large or not known.
 */
struct change_text {
	const struct file_change *change;
	char *at[MOMENT_COUNT];
	bool is_binary[MOMENT_COUNT];
	char *added; /* the new lines that are not blank; NULL unless both texts are known */
};

/* Must be zero-initialized. */
struct change_texts {
	struct change_text *items; /* in the order of the changes */
	size_t count;
};

void change_texts_release(struct change_texts *texts);
/* Never returns NULL. For a file that was not read, all the texts are. */
const struct change_text *change_texts_find(const struct change_texts *texts,
					    const struct file_change *change);
