/* Starts, restarts and stops the sandbox that a target is explored in. */
#include <string.h>

#include "sandbox/files/files.h"
#include "sandbox/process/result.h"
#include "sandbox/store/handle.h"
#include "workflow/probe/session.h"

#define OUTPUT_CHECK OUTPUT_PATH "/.vitro-check"

/* The spec owns only its sandbox config and borrows the rest. */
static void release_spec(struct vitro_spec *spec)
{
	wire_free(blueprint_codec, &spec->blueprint);
}

/* A tmpfs that the caller has mounted at the same path takes precedence. */
static int add_tmpfs(struct vitro_spec *spec, const char *path, const char *options,
		     struct vitro_error *err)
{
	for (size_t i = 0; i < spec->blueprint.tmpfs_count; i++)
		if (strcmp(spec->blueprint.tmpfs[i].target, path) == 0)
			return 0;
	return vitro_spec_add_tmpfs(spec, path, options, err);
}

static int make_spec(struct inquiry *inquiry, struct vitro_spec *spec, struct vitro_error *err)
{
	*spec = *inquiry->spec;
	spec->blueprint = (struct blueprint){ 0 };
	spec->name = inquiry->name;
	spec->image_command = false;
	spec->wait_port_count = 0;
	if (wire_copy(blueprint_codec, &spec->blueprint, &inquiry->spec->blueprint) < 0)
		return error_no_memory(err);
	if (inquiry->engine)
		TRY(vitro_spec_set_engine(spec, inquiry->engine, err));
	if (inquiry->image)
		TRY(vitro_spec_set_image(spec, inquiry->image, err));
	if (inquiry->image || inquiry->restarts > 0)
		spec->fetching.policy = PULL_NEVER;
	vitro_spec_set_read_only(spec, true);
	vitro_spec_set_tied(spec, !inquiry->probe->keep);
	TRY(add_tmpfs(spec, "/tmp", "size=256m,noexec,nosuid", err));
	return add_tmpfs(spec, OUTPUT_PATH, "size=512m,nosuid", err);
}

/* If `port` is set, the target is the sandbox's main program. */
static int launch(struct inquiry *inquiry, uint16_t port, struct vitro_error *err)
{
	AUTO(release_spec) struct vitro_spec spec = { 0 };
	struct wait_port wait = { port, inquiry_patience_ms(inquiry) };
	struct vitro_command command = *inquiry->model;

	TRY(make_spec(inquiry, &spec, err));
	command.spawn.argv = port ? inquiry->target.command : (struct strlist){ 0 };
	spec.wait_ports = &wait;
	spec.wait_port_count = port > 0;
	TRY(vitro_sandbox_start(&spec, &command, &inquiry->sandbox, err));
	inquiry->engine = inquiry->sandbox->record.engine->name;
	return 0;
}

/*
 * The name is derived from the output directory, so an existing sandbox with it was kept by the
 * probe that this one replaces.
 */
int inquiry_launch(struct inquiry *inquiry, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *earlier = NULL;

	if (inquiry->probe->keep && vitro_sandbox_open(inquiry->name, &earlier, NULL) == 0)
		TRY(vitro_sandbox_remove(earlier, err));
	return launch(inquiry, 0, err);
}

static int record_start(struct inquiry *inquiry, bool is_writable, struct vitro_error *err)
{
	const struct sandbox_record *record = &inquiry->sandbox->record;

	TRY(inquiry_state(inquiry, "engine", json_string(inquiry->engine), err));
	TRY(inquiry_state(inquiry, "image", json_text(record->image), err));
	TRY(inquiry_state(inquiry, "network", json_string(network_name(record->network)), err));
	TRY(inquiry_state(inquiry, "limits", limits_to_json(record->limits, NULL), err));
	TRY(inquiry_state(inquiry, "output_writable", json_boolean(is_writable), err));
	return inquiry_record(inquiry, "start", json_object(), err,
			      "started %s on %s; " OUTPUT_PATH " is %s", inquiry->name,
			      inquiry->engine, is_writable ? "writable" : "not writable");
}

int inquiry_verify(struct inquiry *inquiry, struct vitro_error *err)
{
	struct vitro_error failure;
	bool is_writable;

	is_writable =
		vitro_sandbox_write_file(inquiry->sandbox, OUTPUT_CHECK, "", 0, &failure) == 0 &&
		files_remove(inquiry->sandbox->door, OUTPUT_CHECK, &failure) == 0;
	if (!is_writable)
		TRY(inquiry_note(inquiry, err, OUTPUT_PATH " is not writable: %s",
				 failure.message));
	TRY(record_start(inquiry, is_writable, err));
	inquiry->files.skips_read_only = true;
	return change_set_mark(&inquiry->files, inquiry->sandbox->door, err);
}

void inquiry_end_sandbox(struct inquiry *inquiry)
{
	if (inquiry->sandbox && inquiry->probe->keep)
		vitro_sandbox_remove(inquiry->sandbox, NULL);
	vitro_sandbox_free(take_pointer(&inquiry->sandbox));
	change_set_release(&inquiry->files);
	inquiry->files = (struct change_set){ 0 };
}

int inquiry_restart(struct inquiry *inquiry, struct vitro_error *err)
{
	struct vitro_error failure;
	int may;

	TRY(may = inquiry_may_restart(inquiry, err));
	if (!may)
		return 0;
	TRY(harvest_output(inquiry, err));
	inquiry_end_sandbox(inquiry);
	if (launch(inquiry, 0, &failure) == 0 && inquiry_verify(inquiry, &failure) == 0)
		return 1;
	inquiry_end_sandbox(inquiry);
	return inquiry_cut(inquiry, err, "the sandbox could not be started again: %s",
			   failure.message);
}

int inquiry_keep(struct inquiry *inquiry, uint16_t port, struct vitro_error *err)
{
	struct vitro_error failure;

	/*
	 * An exec'd command ends with its caller. Only a main program keeps running and has `vitro
	 * logs`.
	 */
	if (port || !inquiry->sandbox || !door_is_open(inquiry->sandbox->door))
		inquiry_end_sandbox(inquiry);
	if (port && launch(inquiry, port, &failure) < 0)
		TRY(inquiry_note(inquiry, err, "the kept sandbox has no server: %s",
				 failure.message));
	if (!inquiry->sandbox)
		TRY(launch(inquiry, 0, err));
	vitro_sandbox_free(take_pointer(&inquiry->sandbox));
	return inquiry_state(inquiry, "kept", json_true(), err);
}

int inquiry_door(const struct inquiry *inquiry)
{
	return inquiry->sandbox->door;
}

const char *inquiry_workdir(const struct inquiry *inquiry)
{
	const json_t *workdir = json_object_get(inquiry->sandbox->record.document, "workdir");

	return json_is_string(workdir) ? json_string_value(workdir) : "/";
}

int inquiry_image_command(const struct inquiry *inquiry, struct strlist *argv,
			  struct vitro_error *err)
{
	AUTO_RECIPE struct recipe recipe = { 0 };

	TRY(recipe_load_without_secrets(&recipe, inquiry->sandbox->dir, err));
	return strlist_extend(argv, &recipe.image_argv) < 0 ? error_no_memory(err) : 0;
}
