#include "workflow/repro/minimize/output.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "fs/pending_file.h"

/* Leaves room for the suffix in a name of 255 bytes. */
#define MAX_STEM_LENGTH 230

int minimized_directory_prepare(const char *directory, struct vitro_error *err)
{
	AUTO_CLOSE int dir = -1;
	AUTO_PENDING_FILE struct pending_file file = PENDING_FILE_INIT;

	if ((mkdir(directory, 0777) < 0 && errno != EEXIST) ||
	    (dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0 ||
	    pending_file_open(&file, dir, 0666) < 0)
		return error_from_path(err, "cannot write minimized inputs to %s", directory);
	return 0;
}

static char *choose_path(const struct minimized_file *file, unsigned number)
{
	const bool is_here = strcmp(file->directory, ".") == 0;
	AUTO_FREE char *suffix = number > 1 ? format_text(".min.%u", number) : strdup(".min");

	return suffix ? format_text("%s%s%.*s%s", is_here ? "" : file->directory,
				    is_here || ends_with(file->directory, "/") ? "" : "/",
				    MAX_STEM_LENGTH, path_last_name(file->input), suffix)
		      : NULL;
}

static int publish_under_new_name(struct minimized_file *file, struct pending_file *pending)
{
	int status = 1;

	for (unsigned number = 1; status == 1; number++) {
		AUTO_FREE char *path = choose_path(file, number);

		status = path ? pending_file_publish(pending, path_last_name(path), false) : -1;
		if (status == 0)
			file->path = take_pointer(&path);
	}
	return status;
}

int minimized_file_write(struct minimized_file *file, const struct buffer *bytes,
			 struct vitro_error *err)
{
	AUTO_CLOSE int dir = open(file->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_PENDING_FILE struct pending_file pending = PENDING_FILE_INIT;

	if (dir < 0 || pending_file_open(&pending, dir, 0666) < 0 ||
	    write_all(pending.fd, bytes->data, bytes->size) < 0 ||
	    (file->path ? pending_file_publish(&pending, path_last_name(file->path), true)
			: publish_under_new_name(file, &pending)) < 0)
		return error_from_path(err, "cannot write the minimized input to %s",
				       file->directory);
	return 0;
}
