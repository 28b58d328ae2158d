#include "engine/docker/memory_tar.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "fs/tar/tar_writer.h"
#include "host/init_binary.h"

int memory_tar_open(struct memory_tar *archive, struct vitro_error *err)
{
	archive->fd = memfd_create("tar", MFD_CLOEXEC);
	if (archive->fd < 0)
		return error_from_errno(err, "cannot make an archive in memory");
	return tar_writer_new(archive->fd, &(struct tar_write_options){ 0 }, &archive->tar, err);
}

int memory_tar_add_as(struct memory_tar *archive, const char *path, const struct stat *st,
		      const void *content, struct vitro_error *err)
{
	struct record record = { .type = RECORD_DIRECTORY,
				 .path = path,
				 .mode = st->st_mode & 07777,
				 .uid = st->st_uid,
				 .gid = st->st_gid,
				 .mtime = st->st_mtime };
	const size_t size = (size_t)st->st_size;
	struct sink *tar = archive->tar;

	if (S_ISLNK(st->st_mode)) {
		record.type = RECORD_SYMLINK;
		record.mode = 0777;
		record.target = content;
	}
	if (!S_ISREG(st->st_mode))
		return tar->add(tar, &record, err);
	record.type = RECORD_FILE;
	record.size = size;
	TRY(tar->add(tar, &record, err));
	if (size > 0)
		TRY(tar->write(tar, 0, content, size, err));
	return tar->end_file(tar, size, err);
}

int memory_tar_add(struct memory_tar *archive, const char *path, mode_t mode, const void *content,
		   size_t size, struct vitro_error *err)
{
	const struct stat st = { .st_mode = mode, .st_size = (off_t)size };

	return memory_tar_add_as(archive, path, &st, content, err);
}

int memory_tar_add_supervisor(struct memory_tar *archive, const char *path, struct vitro_error *err)
{
	size_t size;
	const void *program = init_binary(&size);

	return memory_tar_add(archive, path, S_IFREG | 0555, program, size, err);
}

int memory_tar_finish(struct memory_tar *archive, struct vitro_error *err)
{
	return archive->tar->finish(archive->tar, err);
}

void memory_tar_close(struct memory_tar *archive)
{
	sink_release(&archive->tar);
	close_fd(&archive->fd);
}
