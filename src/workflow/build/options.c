/* Implements struct vitro_build, the public object that holds a build's options. */
#include <string.h>

#include "sandbox/accessors/spec.h"
#include "workflow/build/build.h"

#define DEFAULT_TIMEOUT_MS UINT64_C(600000)

int vitro_build_new(const char *target, struct vitro_build **build, struct vitro_error *err)
{
	AUTO_FREE struct vitro_build *created = calloc(1, sizeof(*created));

	*build = NULL;
	if (!created)
		return error_no_memory(err);
	if (!target || !target[0])
		return error_set(err, VITRO_E_USAGE, "no target is given");
	TRY(set_text(&created->target, target, err));
	created->timeout_ms = DEFAULT_TIMEOUT_MS;
	*build = take_pointer(&created);
	return 0;
}

void vitro_build_free(struct vitro_build *build)
{
	if (!build)
		return;
	free(build->target);
	free(build->base);
	free(build->dockerfile);
	free(build->results_directory);
	strlist_release(&build->arguments);
	free(build);
}

int vitro_build_set_type(struct vitro_build *build, const char *type, struct vitro_error *err)
{
	return target_type_parse(type, &build->type, err);
}

int vitro_build_set_base(struct vitro_build *build, const char *image, struct vitro_error *err)
{
	TRY(check_image(image, err));
	return set_text(&build->base, image, err);
}

int vitro_build_set_dockerfile(struct vitro_build *build, const char *path, struct vitro_error *err)
{
	if (!path[0])
		return error_set(err, VITRO_E_USAGE, "no Dockerfile is named");
	return set_text(&build->dockerfile, path, err);
}

int vitro_build_add_argument(struct vitro_build *build, const char *argument,
			     struct vitro_error *err)
{
	if (strcspn(argument, "=") == 0)
		return with_hint(error_set(err, VITRO_E_USAGE, "'%s' has no name", argument), err,
				 "write NAME=VALUE, or NAME for the value that it has here");
	return strlist_add(&build->arguments, argument) < 0 ? error_no_memory(err) : 0;
}

int vitro_build_set_timeout(struct vitro_build *build, uint64_t ms, struct vitro_error *err)
{
	TRY(check_duration("timeout", ms, err));
	build->timeout_ms = ms;
	return 0;
}
