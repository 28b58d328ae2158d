#include "project/project.h"

#include "base/call_scope.h"
#include "base/io.h"
#include "fs/pending_file.h"

#define PROJECT_FILE "project"
#define MAX_RECORD (64U << 20)

void project_codec(struct wire *wire, void *object)
{
	struct project *project = object;

	wire_string(wire, &project->source);
	wire_string(wire, &project->target);
	wire_strlist(wire, &project->layers);
	wire_strlist(wire, &project->left_out);
	wire_strlist(wire, &project->unreadable);
	wire_strlist(wire, &project->repositories);
	wire_strlist(wire, &project->excludes);
}

int project_load(int sandbox_dir, struct project *project, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (read_file(sandbox_dir, PROJECT_FILE, MAX_RECORD, &bytes) < 0)
		return errno == ENOENT ? 0
				       : error_from_errno(err, "cannot read the sandbox's project");
	if (wire_decode_stored(project_codec, project, bytes.data, bytes.size) < 0 ||
	    !project->source || !project->target || project->layers.count > MAX_PROJECT_LAYERS)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's record of its project is damaged");
	return 1;
}

int project_store(int sandbox_dir, const struct project *project, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(project_codec, project, &bytes) < 0 ||
	    replace_file(sandbox_dir, PROJECT_FILE, bytes.data, bytes.size) < 0)
		return error_from_errno(err, "cannot record the sandbox's project");
	return 0;
}

int project_progress(const struct project_request *request, const char *activity, uint64_t done,
		     uint64_t total, struct vitro_error *err)
{
	if (request->progress &&
	    !call_progress(request->progress, request->context, activity, done, total))
		return error_set(err, VITRO_E_CANCELLED, "the copy of the project was stopped");
	return call_check_cancel(err);
}
