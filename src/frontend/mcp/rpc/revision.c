#include "frontend/mcp/rpc/revision.h"

#include <string.h>

/* The latest comes first. */
static const struct revision revisions[] = {
	{ .name = "2026-07-28",
	  .is_stateless = true,
	  .has_annotations = true,
	  .has_structured_content = true,
	  .tells_model_of_bad_arguments = true,
	  .omits_unknown_id = true },
	{ .name = "2025-11-25",
	  .has_annotations = true,
	  .has_structured_content = true,
	  .tells_model_of_bad_arguments = true,
	  .omits_unknown_id = true },
	{ .name = "2025-06-18", .has_annotations = true, .has_structured_content = true },
	{ .name = "2025-03-26", .has_annotations = true, .has_batches = true },
	{ .name = "2024-11-05" },
	{ 0 },
};

const struct revision *revision_find(const char *name)
{
	for (const struct revision *revision = revisions; revision->name; revision++)
		if (strcmp(revision->name, name) == 0)
			return revision;
	return NULL;
}

const struct revision *revision_for_handshake(const char *name)
{
	const struct revision *revision = revision_find(name);

	if (!revision)
		revision = revisions;
	while (revision->is_stateless)
		revision++;
	return revision;
}

json_t *revision_names(void)
{
	json_t *names = json_array();

	for (const struct revision *revision = revisions; revision->name; revision++)
		json_array_append_new(names, json_string(revision->name));
	return names;
}
