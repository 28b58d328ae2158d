#include "frontend/mcp/tools/output.h"

#include "base/text/utf8.h"
#include "frontend/mcp/limits.h"
#include "json/members.h"
#include "json/text.h"

struct keys {
	const char *text, *base64, *truncated, *cut_at;
};

static const struct keys keys_of[] = {
	[VITRO_STDOUT] = { "stdout", "stdout_base64", "stdout_truncated", "stdout_cut_at" },
	[VITRO_STDERR] = { "stderr", "stderr_base64", "stderr_truncated", "stderr_cut_at" },
};

static bool rewrite(json_t *report, const struct keys *keys, const struct excerpt *excerpt)
{
	AUTO_BUFFER struct buffer kept = { 0 };

	json_object_del(report, keys->base64);
	if (buffer_append(&kept, excerpt->bytes, excerpt->head) < 0 ||
	    buffer_append(&kept, excerpt->bytes + excerpt->tail, excerpt->size - excerpt->tail) <
		    0 ||
	    (!utf8_is_valid(kept.data, kept.size) &&
	     json_object_set_new(report, keys->base64, json_base64(kept.data, kept.size)) < 0))
		return false;
	return json_object_update_new(report, json_pack("{so sb sI}", keys->text,
							json_bytes(kept.data, kept.size),
							keys->truncated, true, keys->cut_at,
							(json_int_t)excerpt->head)) == 0;
}

static bool fit_stream(struct excerpt *excerpt, const struct vitro_result *result,
		       enum vitro_stream stream, json_t *report)
{
	const struct keys *keys = &keys_of[stream];
	const size_t cut_at = (size_t)integer_at(report, keys->cut_at);

	*excerpt = (struct excerpt){ .total = vitro_result_output_bytes(result, stream),
				     .is_cut = vitro_result_output_truncated(result, stream),
				     .head = cut_at,
				     .tail = cut_at };
	excerpt->bytes = vitro_result_output(result, stream, &excerpt->size);
	excerpt_fit(excerpt, MAX_EXCERPT_BYTES);
	return excerpt->head == excerpt->tail || rewrite(report, keys, excerpt);
}

bool output_fit(struct output *output, const struct vitro_result *result, json_t *report)
{
	return report && fit_stream(&output->out, result, VITRO_STDOUT, report) &&
	       fit_stream(&output->err, result, VITRO_STDERR, report);
}
