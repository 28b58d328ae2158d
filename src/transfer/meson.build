transfer_sources = files(
  'attributes.c',
  'cursor.c',
  'fingerprint.c',
  'inode_table.c',
  'placer.c',
  'placer_file.c',
  'record.c',
  'sender.c',
  'stream_format.c',
  'stream_reader.c',
  'stream_writer.c',
  'tree_copy.c',
)
