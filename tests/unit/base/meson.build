playground = files('../transfer/playground.c')

foreach name : ['account', 'frame', 'mask', 'path', 'relay', 'remove', 'walk', 'wire']
  test('base-' + name,
    executable('test-base-' + name, 'test_@0@.c'.format(name), playground,
      dependencies: [cmocka_dep, internal_dep]),
    suite: 'unit', timeout: 120)
endforeach
