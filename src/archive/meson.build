archive_sources = files(
  'libarchive.c',
  'tar_reader.c',
  'tar_writer.c',
)
