test('batch-scheduler',
  executable('test-batch-scheduler', 'test_scheduler.c', dependencies: [cmocka_dep, internal_dep]),
  suite: 'unit')
