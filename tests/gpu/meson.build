# The test programs of this folder.
programs += {'filters': files('filters.c')}
programs += {'regex_literals': files('regex_literals.c')}
programs += {'interpreter': files('interpreter.c')}
programs += {'dispatcher': files('dispatcher.c', 'workload.c')}
programs += {'schedule': files('schedule.c')}
programs += {'matcher': files('matcher.c', 'workload.c')}
programs += {'lanes': files('lanes.c')}
programs += {'device': files('device.c', 'trial.c', 'workload.c')}

# The GPU engine's own sources on a stand-in for CUDA. Linked first, they take the place of the library's.
stand_in = static_library('stand_in', cuda_host_sources, 'stand_in/kernels.c', 'stand_in/runtime.c', 'trial.c', 'workload.c',
                          include_directories: 'stand_in', dependencies: support)
foreach name, source : {'device_stand_in': 'device.c', 'device_faults': 'device_faults.c'}
  program = executable('test-' + name, source, objects: stand_in.extract_all_objects(recursive: false),
                       include_directories: 'stand_in', dependencies: support)
  test(name, program, protocol: 'tap', timeout: 600)
endforeach

# The same for the ciphers, with fewer random streams, since one core runs every lane.
programs += {'cipher': files('cipher.c', 'specimens.c')}
cipher_stand_in = static_library('cipher_stand_in', cuda_host_sources, cipher_host_sources, 'stand_in/runtime.c',
                                 'stand_in/kernels.c',
                                 'stand_in/cipher_kernels.c', include_directories: 'stand_in', dependencies: support)
stand_in_objects = cipher_stand_in.extract_all_objects(recursive: false)
foreach name, source : {'cipher_stand_in': 'cipher.c', 'cipher_faults': 'cipher_faults.c'}
  program = executable('test-' + name, source, 'specimens.c', objects: stand_in_objects,
                       c_args: '-DRANDOM_STREAMS=10000', include_directories: 'stand_in', dependencies: support)
  test(name, program, protocol: 'tap', timeout: 600)
endforeach
