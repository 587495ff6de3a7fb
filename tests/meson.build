# Each folder adds its programs to `programs`, as a name and its sources. `meson test NAME` runs one.
programs = {}
subdir('support')
subdir('bench')
demo = executable('picket-demo', 'support/demo.c', dependencies: support)
foreach folder : ['proto', 'net', 'gpu', 'node', 'decrypt', 'limits', 'cluster', 'end_to_end', 'faults', 'properties', 'fuzz']
  subdir(folder)
endforeach

# A test finds the built programs through PICKET_BUILD, and conf/ and docs/ through PICKET_SOURCE.
test_environment = {'PICKET_BUILD': meson.project_build_root(), 'PICKET_SOURCE': meson.project_source_root()}
under_test = [picket, picketctl, picket_stand_in, demo, make_flood, saboteur]
foreach name, sources : programs
  program = executable('test-' + name, sources, dependencies: support)
  test(name, program, protocol: 'tap', env: test_environment, depends: under_test, timeout: 600)
  if name in also_on_etcd
    test(name + '-etcd', program, env: test_environment + {'PICKET_TEST_ETCD': 'yes'}, depends: under_test, timeout: 600)
  endif
endforeach
foreach name : ['partition', 'rolling-upgrade']
  test(name, files('cluster' / name), env: test_environment, depends: under_test, timeout: 600)
endforeach
test('includes', files('end_to_end/includes'), env: test_environment)
test('full-disk', files('cluster/full-disk'), protocol: 'tap', env: test_environment, depends: under_test, timeout: 600)
foreach name : ['manual', 'monitoring', 'package']
  test(name, files('end_to_end' / name), protocol: 'tap', env: test_environment, depends: under_test, timeout: 600)
endforeach
if is_fortified
  test('hardening', files('end_to_end/hardening'), protocol: 'tap', env: test_environment, depends: under_test, timeout: 600)
endif
