#include "engine/docker/memory_tar.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "fs/tar/tar_writer.h"
#include "host/init_binary.h"

int parcel_open(struct parcel *parcel, struct vitro_error *err)
{
	parcel->fd = memfd_create("tar", MFD_CLOEXEC);
	if (parcel->fd < 0)
		return error_from_errno(err, "cannot make an archive in memory");
	return tar_writer_new(parcel->fd, &(struct tar_write_options){ 0 }, &parcel->tar, err);
}

int parcel_add(struct parcel *parcel, const char *path, mode_t mode, const void *content,
	       size_t size, struct vitro_error *err)
{
	struct record record = { .type = RECORD_DIRECTORY, .path = path, .mode = mode & 07777 };
	struct sink *tar = parcel->tar;

	if (S_ISLNK(mode)) {
		record.type = RECORD_SYMLINK;
		record.mode = 0777;
		record.target = content;
	}
	if (!S_ISREG(mode))
		return tar->add(tar, &record, err);
	record.type = RECORD_FILE;
	record.size = size;
	TRY(tar->add(tar, &record, err));
	if (size > 0)
		TRY(tar->write(tar, 0, content, size, err));
	return tar->end_file(tar, size, err);
}

int parcel_add_supervisor(struct parcel *parcel, const char *path, struct vitro_error *err)
{
	size_t size;
	const void *program = init_image(&size);

	return parcel_add(parcel, path, S_IFREG | 0555, program, size, err);
}

int parcel_finish(struct parcel *parcel, struct vitro_error *err)
{
	return parcel->tar->finish(parcel->tar, err);
}

void parcel_close(struct parcel *parcel)
{
	sink_release(&parcel->tar);
	close_fd(&parcel->fd);
}
