test('repro-parser',
  executable('test-repro-parser', 'test_parser.c', dependencies: [cmocka_dep, internal_dep]),
  suite: 'unit', timeout: 120)
