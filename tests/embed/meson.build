test(
  'embed',
  executable(
    'test-embed',
    'test_embed.c',
    embed.process('globs.words', 'phrases.list', 'records.ini', 'rows.list', 'verbatim.txt'),
    include_directories: internal_includes,
    dependencies: cmocka_dep,
  ),
  suite: 'unit',
)
