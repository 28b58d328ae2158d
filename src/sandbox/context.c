/* Contexts, and the public functions that take one because they have no spec or handle. */
#include "base/call_scope.h"
#include "host/home.h"

int vitro_context_new(const char *home, struct vitro_context **context, struct vitro_error *err)
{
	AUTO_FREE struct vitro_context *made = NULL;

	if (!home || !home[0])
		return error_set(err, VITRO_E_USAGE, "no home directory is given");
	made = malloc(sizeof(*made));
	if (!made || !(made->home = home_make_absolute(home)))
		return error_from_errno(err, "cannot use %s as a home directory", home);
	*context = take_pointer(&made);
	return 0;
}

void vitro_context_free(struct vitro_context *context)
{
	if (context)
		free(context->home);
	free(context);
}

const char *vitro_context_home(const struct vitro_context *context)
{
	return context->home;
}

struct vitro_spec *vitro_context_new_spec(const struct vitro_context *context)
{
	CALL_SCOPE(context, NULL);

	return vitro_spec_new();
}

int vitro_context_spec_from_json(const struct vitro_context *context, const char *json,
				 struct vitro_spec **spec, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_spec_from_json(json, spec, err);
}

int vitro_context_open_sandbox(const struct vitro_context *context, const char *reference,
			       struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_sandbox_open(reference, sandbox, err);
}

int vitro_context_attach_sandbox(const struct vitro_context *context, const char *engine,
				 const char *container, struct vitro_sandbox **sandbox,
				 struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_sandbox_attach(engine, container, sandbox, err);
}

int vitro_context_list_sandboxes(const struct vitro_context *context, const char *engine,
				 char **json, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_sandbox_list(engine, json, err);
}

int vitro_context_prune_sandboxes(const struct vitro_context *context, const char *engine,
				  char **json, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_sandbox_prune(engine, json, err);
}

int vitro_context_pull_image(const struct vitro_context *context, const char *engine,
			     const char *image, vitro_progress *progress, void *progress_context,
			     struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_pull(engine, image, progress, progress_context, err);
}

int vitro_context_import_image(const struct vitro_context *context, const char *engine,
			       const char *source, const char *image, vitro_progress *progress,
			       void *progress_context, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_import(engine, source, image, progress, progress_context, err);
}

int vitro_context_export_image(const struct vitro_context *context, const char *engine,
			       const char *image, int fd, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_export(engine, image, fd, err);
}

int vitro_context_list_images(const struct vitro_context *context, const char *engine, char **json,
			      struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_list(engine, json, err);
}

int vitro_context_remove_image(const struct vitro_context *context, const char *engine,
			       const char *image, struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_remove(engine, image, err);
}

int vitro_context_prune_images(const struct vitro_context *context, const char *engine, char **json,
			       struct vitro_error *err)
{
	CALL_SCOPE(context, NULL);

	return vitro_image_prune(engine, json, err);
}
