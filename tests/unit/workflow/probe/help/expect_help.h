/* Compares lists of commands and flags with their spelling in a test. */
#pragma once

#include "support/expect_list.h"
#include "workflow/probe/help/help.h"

static inline void parse_text(const char *path, const char *text, struct help *help)
{
	AUTO_STRLIST struct strlist lines = { 0 };

	assert_int_equal(help_split(text, strlen(text), &lines), 0);
	assert_int_equal(
		help_parse(&lines, &(struct help_subject){ .program = "t", .path = path }, help),
		0);
}

/* An entry is written as its names with commas, and with "=" if it takes a value. */
static inline void expect_entries(const struct help_list *list, enum help_evidence least,
				  const char *expected)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < list->count; i++) {
		const struct help_entry *entry = &list->entries[i];

		for (size_t at = 0; at < entry->names.count && entry->evidence >= least; at++)
			assert_int_equal(buffer_printf(&text, "%s%s",
						       at	   ? ","
						       : text.size ? " "
								   : "",
						       entry->names.items[at]),
					 0);
		if (entry->value == HELP_TAKES_VALUE)
			assert_int_equal(buffer_printf(&text, "="), 0);
	}
	assert_string_equal(buffer_text(&text), expected);
}

static inline void expect_description(const struct help_list *list, const char *name,
				      const char *expected)
{
	const struct help_entry *entry = help_list_find(list, slice_of(name));

	assert_non_null(entry);
	assert_string_equal(buffer_text(&entry->description), expected);
}
