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
	struct text_builder kept;
	int code = 0;

	if (!text_builder_begin(&kept))
		return false;
	fwrite(excerpt->bytes, 1, excerpt->head, kept.out);
	fwrite(excerpt->bytes + excerpt->tail, 1, excerpt->size - excerpt->tail, kept.out);
	json_object_del(report, keys->base64);
	if (fflush(kept.out) == 0 && !utf8_is_valid(kept.bytes, kept.size))
		code = json_object_set_new(report, keys->base64,
					   json_base64(kept.bytes, kept.size));

	json_t *fields = json_pack("{so sb sI}", keys->text, text_builder_finish(&kept),
				   keys->truncated, true, keys->cut_at, (json_int_t)excerpt->head);

	return json_object_update_new(report, fields) == 0 && code == 0;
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
