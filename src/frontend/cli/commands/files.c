/* Implements `vitro cp` and `vitro export`. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/report.h"

static int pack(const struct vitro_sandbox *sandbox, const char *path, int fd,
		struct vitro_error *err)
{
	if (isatty(fd))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "will not write a tar archive to a terminal"),
			err, "%s",
			path ? "redirect or pipe stdout" : "add -o FILE, or redirect stdout");
	return report_streamed(vitro_sandbox_pack(sandbox, path, fd, err));
}

static int copy_out(const struct vitro_sandbox *sandbox, const char *path, const char *local,
		    struct vitro_error *err)
{
	if (strcmp(local, "-") == 0)
		return pack(sandbox, path, STDOUT_FILENO, err);
	return report_streamed(vitro_sandbox_copy_out(sandbox, path, local, err));
}

static int copy_in(const struct vitro_sandbox *sandbox, const char *local, const char *path,
		   struct vitro_error *err)
{
	if (strcmp(local, "-") != 0)
		return vitro_sandbox_copy_in(sandbox, local, path, err);
	if (isatty(STDIN_FILENO))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "will not read a tar archive from a terminal"),
				 err, "pipe one in, as in: tar -c . | vitro cp - NAME:");
	return vitro_sandbox_unpack(sandbox, STDIN_FILENO, path, err);
}

int cmd_cp(const struct invocation *call, struct vitro_error *err)
{
	const char *source = call->operands[0];
	const char *destination = call->operands[1];
	const char *from = value_find_sandbox_colon(source);
	const char *to = value_find_sandbox_colon(destination);

	if (from && to)
		return with_hint(error_set(err, VITRO_E_USAGE, "both '%s' and '%s' name a sandbox",
					   source, destination),
				 err,
				 "start a local path that has a colon with ./; between sandboxes, "
				 "use: vitro cp A:PATH - | vitro cp - B:DIR");
	if (!from && !to)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "neither '%s' nor '%s' names a sandbox", source,
					   destination),
				 err, "write one side as NAME:PATH");

	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_PAIR struct pair inside = { 0 };

	TRY(value_split(from ? source : destination, from ? from : to, &inside, err));
	TRY(lookup_or_attach(call, inside.first, &sandbox, err));
	const char *path = *inside.second ? inside.second : ".";

	return from ? copy_out(sandbox, path, destination, err)
		    : copy_in(sandbox, source, path, err);
}

static int export_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		      struct vitro_error *err)
{
	const char *path = invocation_value(call, FLAG_OUTPUT);
	AUTO_OUTPUT_FILE struct output_file *file = NULL;

	if (!path || strcmp(path, "-") == 0)
		return pack(sandbox, NULL, STDOUT_FILENO, err);

	TRY(output_file_open(path, &file, err));
	TRY(pack(sandbox, NULL, output_file_fd(file), err));
	return output_file_commit(file, err);
}

int cmd_export(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, export_one, err);
}
