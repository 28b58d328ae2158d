fs_sources = files(
  'lease.c',
  'lower_stack.c',
  'mount_table.c',
  'passwd.c',
  'path.c',
  'pending_file.c',
  'program.c',
  'remove.c',
  'walk.c',
  'transfer/attributes.c',
  'transfer/checksum.c',
  'transfer/directory_cursor.c',
  'transfer/extractor.c',
  'transfer/extractor_directory.c',
  'transfer/extractor_file.c',
  'transfer/extractor_undo.c',
  'transfer/fingerprint.c',
  'transfer/inode_table.c',
  'transfer/record.c',
  'transfer/sender.c',
  'transfer/stream_format.c',
  'transfer/stream_reader.c',
  'transfer/stream_writer.c',
  'transfer/tree_copy.c',
  'transfer/xattrs.c',
)

# Not part of the static vitro-init, since they need libarchive.
tar_sources = files(
  'tar/libarchive.c',
  'tar/tar_reader.c',
  'tar/tar_writer.c',
)

fs_sources += embed.process(
  data_dir / 'fs/kernel_file_systems.list',
  preserve_path_from: meson.project_source_root(),
)
