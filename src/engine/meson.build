engine_sources = files(
  'blueprint.c',
  'checkup.c',
  'engine.c',
  'local/local.c',
  'native/cgroup_place.c',
  'native/examine.c',
  'native/host_image.c',
  'native/layout.c',
  'native/native.c',
  'native/scope.c',
)
