playground = files('../transfer/playground.c')
foreach name : ['declarations', 'line_diff', 'target']
  test('audit-' + name,
    executable('test-audit-' + name, 'test_@0@.c'.format(name), playground,
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit', timeout: 120)
endforeach

test('audit-packages',
  executable('test-audit-packages', 'test_packages.c', playground, '../transfer/stand_in.c',
    supervisor_side, dependencies: [cmocka_dep, internal_dep]),
  suite: 'unit', timeout: 120)
