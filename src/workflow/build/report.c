/* Implements vitro_build_run(), and writes its JSON report. */
#include "sandbox/accessors/spec.h"
#include "workflow/build/build.h"
#include "json/object.h"
#include "json/text.h"

static json_t *failure_of(const struct build_outcome *outcome)
{
	if (!build_has_failed(outcome))
		return json_null();
	return json_pack("{s:o, s:o}", "message", json_text(outcome->failure.message), "hint",
			 json_text(outcome->failure.hint));
}

static json_t *outcome_to_json(const struct build_outcome *outcome)
{
	const struct target *target = &outcome->target;
	const struct json_member members[] = {
		{ "schema", json_string("vitro.build/1") },
		{ "status", json_string(build_has_failed(outcome) ? "build_failed" : "ok") },
		{ "failure", failure_of(outcome) },
		{ "image", json_text_or_null(outcome->image) },
		{ "engine", json_text_or_null(outcome->engine) },
		{ "reused", json_boolean(outcome->status == BUILD_REUSED) },
		{ "sandboxed", json_boolean(!outcome->builder) },
		{ "builder", json_text_or_null(outcome->builder) },
		{ "target_type", json_text_or_null(target_type_name(target->type)) },
		{ "evidence", json_text_or_null(target->evidence) },
		{ "notes", json_masked_list(&target->notes, NULL) },
		{ "base", json_text_or_null(outcome->base) },
		{ "command", json_masked_list(&target->command, NULL) },
		{ "module", json_text_or_null(target->module) },
		{ "missing_libraries", json_masked_list(&outcome->missing_libraries, NULL) },
		{ "folder", json_text_or_null(outcome->directory) },
		{ "dockerfile",
		  json_bytes(buffer_text(&outcome->dockerfile), outcome->dockerfile.size) },
		{ "log", json_bytes(buffer_text(&outcome->log), outcome->log.size) },
		{ 0 },
	};

	return json_object_of(members);
}

int vitro_build_run(const struct vitro_build *build, const char *image,
		    const struct vitro_spec *spec, const struct vitro_command *command, char **json,
		    struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO_BUILD_OUTCOME struct build_outcome outcome = { 0 };
	struct vitro_build with_hosts = *build;

	if (!image)
		return error_set(err, VITRO_E_USAGE, "no name for the image is given");
	with_hosts.extra_hosts = &spec_config(spec)->allowed.rules;
	TRY(build_image(&with_hosts, image, spec, command, &outcome, err));
	if (outcome.status == BUILD_BAD_TARGET)
		return error_copy(err, &outcome.failure);
	return json_report(outcome_to_json(&outcome), json, err);
}
