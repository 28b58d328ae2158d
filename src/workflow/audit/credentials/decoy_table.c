#include "workflow/audit/credentials/decoy_table.h"

#include <stdio.h>

#include "base/text/glob.h"
#include "data/audit/decoy_files.txt.h"

#define HEADER "\n== "

static const char table[] = DATA_DECOY_FILES;

bool decoy_entry_next(struct decoy_entry *entry)
{
	const char *start = entry->text.at ? slice_end(entry->text) - 1 : table;
	struct slice rest = slice_between(start, table + sizeof(table) - 1), header;
	const char *next;

	if (!slice_skip_past(&rest, HEADER))
		return false;
	next = slice_find(rest, HEADER);
	if (next)
		rest = slice_between(rest.at, next + 1);
	header = slice_split(&rest, '\n');
	entry->path = slice_trim(slice_split(&header, '|'));
	entry->readers = slice_trim(header);
	entry->text = rest;
	return true;
}

bool decoy_has_reader(const char *path, const char *name)
{
	const size_t size = strlen(path);

	for (struct decoy_entry entry = { 0 }; decoy_entry_next(&entry);) {
		const size_t own = entry.path.size;
		char readers[256];

		if (size <= own || path[size - own - 1] != '/' ||
		    !slice_is(entry.path, path + size - own))
			continue;
		snprintf(readers, sizeof(readers), "%.*s", (int)entry.readers.size,
			 entry.readers.at);
		return matches_any_nocase(name, readers);
	}
	return false;
}
