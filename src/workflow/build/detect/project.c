#include "workflow/build/detect/project.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/text_file.h"
#include "fs/path.h"
#include "workflow/build/dockerignore.h"

bool project_has(const struct project *project, const char *path)
{
	AUTO_CLOSE int fd = open_in_root(project->dir, path, O_PATH);
	struct stat st;

	if (project->file ? strcmp(path, project->file) != 0 : is_ignored(&project->ignored, path))
		return false;
	return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode);
}

/* O_NONBLOCK avoids waiting for a writer if a FIFO has replaced the file. */
static int open_text(const struct project *project, const char *path, struct buffer *text)
{
	TRY(buffer_append(text, "", 0));
	return open_in_root(project->dir, path, O_RDONLY | O_NONBLOCK);
}

int project_read(const struct project *project, const char *path, struct buffer *text,
		 struct vitro_error *err)
{
	AUTO_CLOSE int fd = open_text(project, path, text);

	if (fd < 0)
		return error_from_errno(err, "cannot read %s", path);
	return text_file_read(fd, path, PROJECT_MAX_MANIFEST, text, err);
}

int project_read_head(const struct project *project, const char *path, struct buffer *text,
		      struct vitro_error *err)
{
	AUTO_CLOSE int fd = open_text(project, path, text);
	ssize_t size = -1;

	if (fd >= 0 && buffer_reserve(text, PROJECT_MAX_SOURCE) == 0)
		size = read_full(fd, text->data, PROJECT_MAX_SOURCE);
	if (size < 0)
		return error_from_errno(err, "cannot read %s", path);
	buffer_resize(text, (size_t)size);
	return 0;
}

int project_list(const struct project *project, const char *directory, const char *suffix,
		 struct strlist *names, struct vitro_error *err)
{
	AUTO_CLOSE int fd = open_in_root(project->dir, directory, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	int status = 0;

	if (!dir)
		return errno == ENOENT || errno == ENOTDIR
			       ? 0
			       : error_from_errno(err, "cannot list the target's files");
	take_fd(&fd);
	while (status == 0 && (entry = readdir(dir)))
		if (entry->d_name[0] != '.' && ends_with(entry->d_name, suffix))
			status = strlist_add(names, entry->d_name);
	closedir(dir);
	strlist_sort(names);
	return status < 0 ? error_no_memory(err) : 0;
}

bool is_script_for(const char *text, const char *word)
{
	return starts_with(text, "#!") && memmem(text, strcspn(text, "\n"), word, strlen(word));
}

char *path_in_image(const struct target *target, const char *path)
{
	return format_text(TARGET_HOME "/%s", target->file ? target->file : path);
}
