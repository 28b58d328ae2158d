#include "workflow/audit/observations.h"

#include "base/text/format.h"

void audit_observations_release(struct audit_observations *observed)
{
	for (size_t i = 0; i < observed->phase_count; i++) {
		vitro_result_free(observed->phases[i].result);
		json_decref(observed->phases[i].package);
		json_decref(observed->phases[i].steps);
	}
	free(observed->phases);
	json_decref(observed->script_texts);
	attribution_release(&observed->attribution);
	decoys_release(&observed->decoys);
	change_texts_release(&observed->texts);
	json_decref(observed->shadows);
	changes_release(&observed->changes);
	audit_target_release(&observed->target);
	skill_release(&observed->skill);
	json_decref(observed->lists);
	for (size_t i = 0; i < observed->gap_count; i++)
		free(observed->gaps[i].why);
	free(observed->gaps);
}

int observations_add_gap(struct audit_observations *observed, unsigned area, bool is_critical,
			 const char *format, ...)
{
	AUTO_FREE char *why = FORMAT_ARGUMENTS(format);
	struct gap *gap = why ? ARRAY_ADD(observed->gaps, observed->gap_count) : NULL;

	if (!gap)
		return -1;
	*gap = (struct gap){ area, is_critical, take_pointer(&why) };
	return 0;
}

int observations_take_gaps(struct audit_observations *observed, unsigned area,
			   struct strlist *sentences)
{
	for (size_t i = 0; i < sentences->count; i++)
		TRY(observations_add_gap(observed, area, false, "%s", sentences->items[i]));
	strlist_release(sentences);
	return 0;
}

json_t *observations_new_list(struct audit_observations *observed, const char *name)
{
	json_t *list = json_array();

	return json_object_set_new(observed->lists, name, list) < 0 ? NULL : list;
}

int observations_note_omitted(struct audit_observations *observed, const char *list, uint64_t count)
{
	json_t *omitted = json_object_get(observed->lists, "omitted");

	if (count == 0)
		return 0;
	count += (uint64_t)integer_at(omitted, list);
	return json_object_set_new(omitted, list, json_integer((json_int_t)(count & INT64_MAX)));
}

json_t *observations_masked_text(const struct audit_observations *observed, const char *text)
{
	return json_masked_text(text, &observed->sandbox->secrets);
}
