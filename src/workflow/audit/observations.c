#include "workflow/audit/observations.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/secrets/mask.h"

void facts_release(struct facts *facts)
{
	vitro_result_free(facts->result);
	decoys_release(&facts->decoys);
	changes_release(&facts->changes);
	target_release(&facts->target);
	json_decref(facts->lists);
	for (size_t i = 0; i < facts->gap_count; i++)
		free(facts->gaps[i].why);
	free(facts->gaps);
}

int facts_add_gap(struct facts *facts, unsigned sight, bool is_grave, const char *format, ...)
{
	va_list arguments;
	struct gap *gap;
	char *why;
	int size;

	va_start(arguments, format);
	size = vasprintf(&why, format, arguments);
	va_end(arguments);
	TRY(size);
	gap = ARRAY_ADD(facts->gaps, facts->gap_count);
	if (!gap) {
		free(why);
		return -1;
	}
	*gap = (struct gap){ sight, is_grave, why };
	return 0;
}

int facts_take_gaps(struct facts *facts, unsigned sight, struct strlist *sentences)
{
	for (size_t i = 0; i < sentences->count; i++)
		TRY(facts_add_gap(facts, sight, false, "%s", sentences->items[i]));
	strlist_release(sentences);
	return 0;
}

json_t *facts_new_list(struct facts *facts, const char *name)
{
	json_t *list = json_array();

	return json_object_set_new(facts->lists, name, list) < 0 ? NULL : list;
}

int facts_note_omitted(struct facts *facts, const char *list, uint64_t count)
{
	json_t *omitted = json_object_get(facts->lists, "omitted");

	if (count == 0)
		return 0;
	count += (uint64_t)integer_at(omitted, list);
	return json_object_set_new(omitted, list, json_integer((json_int_t)(count & INT64_MAX)));
}

json_t *facts_text(const struct facts *facts, const char *text)
{
	AUTO_FREE char *masked = mask_text(&facts->scene->secrets, text);

	return masked ? json_text(masked) : NULL;
}
