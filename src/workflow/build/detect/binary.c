/* Detects a file that the kernel can execute directly, or a shared object. */
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "fs/path.h"
#include "workflow/build/detect/elf_file.h"
#include "workflow/build/detect/project.h"

static int detect_elf(const struct project *project, int fd, const char *path,
		      struct target *target, struct vitro_error *err)
{
	AUTO_ELF_FILE struct elf_file file = { 0 };

	TRY(elf_file_read(fd, path, &file, err));
	if (strlist_extend(&target->libraries, &file.needed) < 0 ||
	    strlist_extend(&target->exports, &file.exports) < 0)
		return error_no_memory(err);
	target->loader = take_pointer(&file.loader);
	if (file.is_shared_object)
		return target_set_role(target, ROLE_UNKNOWN, ROLE_LIBRARY, err,
				       "%s is a shared object", path);
	return target_set_role(target, project->chosen, ROLE_CLI, err, "%s is a %s program", path,
			       target->loader ? "dynamic" : "static");
}

static int unsupported_format(const char *path, const char *start, struct vitro_error *err)
{
	if (starts_with(start, "MZ"))
		return error_set(err, VITRO_E_BAD_INPUT, "%s is a program for Windows", path);
	if (strncmp(start, "\xcf\xfa\xed\xfe", 4) == 0)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is a program for macOS", path);
	return with_hint(
		error_set(err, VITRO_E_BAD_INPUT,
			  "cannot tell what %s is: it is not an ELF binary, and has no #! line",
			  path),
		err, "name a project's directory, or give --type node or --type python");
}

int detect_binary(const struct project *project, const char *path, struct target *target,
		  struct vitro_error *err)
{
	AUTO_CLOSE int fd = open_in_root(project->dir, path, O_RDONLY | O_NONBLOCK);
	char start[SELFMAG + 1] = { 0 };
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || pread(fd, start, SELFMAG, 0) < 0)
		return error_from_errno(err, "cannot read %s", path);
	target->type.runtime = RUNTIME_BINARY;
	if (strcmp(start, ELFMAG) == 0)
		TRY(detect_elf(project, fd, path, target, err));
	else if (starts_with(start, "#!"))
		TRY(target_set_role(target, project->chosen, ROLE_CLI, err, "%s has a #! line",
				    path));
	else
		return unsupported_format(path, start, err);
	target->entry = path_in_image(target, path);
	if (!target->entry)
		return error_no_memory(err);
	if (target->type.role == ROLE_LIBRARY)
		return 0;
	target->needs_chmod = !(st.st_mode & S_IXUSR);
	return target_set_command(target, WORDS(target->entry), err);
}
