#include "sandbox/accessors/result.h"

#include "sandbox/process/result.h"

const struct strlist *result_argv(const struct vitro_result *result)
{
	return &result->argv;
}

const struct output *result_output(const struct vitro_result *result, enum vitro_stream stream)
{
	return &result->outputs[stream];
}

struct output *result_edit_output(struct vitro_result *result, enum vitro_stream stream)
{
	return &result->outputs[stream];
}
