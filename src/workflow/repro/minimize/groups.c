#include "workflow/repro/minimize/groups.h"

#include "workflow/repro/session.h"
#include "json/members.h"

static bool is_named_by(const json_t *smallest, const char *name)
{
	AUTO_JSON json_t *own = NULL;

	if (!member(smallest, "input_base64"))
		return strcmp(name, text_at(smallest, "input")) == 0;
	own = input_to_json(name);
	return json_equal(member(own, "input_base64"), member(smallest, "input_base64"));
}

static int minimize_group(struct minimize_request request, const struct corpus *corpus,
			  json_t *group, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	json_t *minimized;
	size_t index = 0;
	int status;

	while (index < corpus->count &&
	       !is_named_by(member(group, "smallest"), corpus_name(corpus, index)))
		index++;
	if (index == corpus->count)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is not one of the inputs",
				 text_at(group, "smallest.input"));
	TRY(corpus_read_again(corpus, index, &bytes, err));
	request.name = corpus_name(corpus, index);
	request.input = (struct slice){ buffer_text(&bytes), bytes.size };
	request.token = text_at(group, "dedup_token");
	TRY(status = minimize(&request, &minimized, err));
	return json_object_set_new(group, "minimized", minimized) < 0 ? error_no_memory(err)
								      : status;
}

int minimize_groups(const struct minimize_request *model, const struct corpus *corpus,
		    json_t *summary, struct vitro_error *err)
{
	const json_t *groups = member(summary, "groups");
	int status = 0;

	for (size_t i = 0; i < json_array_size(groups) && status == 0; i++)
		status = minimize_group(*model, corpus, json_array_get(groups, i), err);
	return status;
}
