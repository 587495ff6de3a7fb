# The test programs of this folder.
programs += {'filters': files('filters.c')}
programs += {'regex_literals': files('regex_literals.c')}
programs += {'interpreter': files('interpreter.c')}
programs += {'dispatcher': files('dispatcher.c', 'workload.c')}
programs += {'schedule': files('schedule.c')}
programs += {'matcher': files('matcher.c', 'workload.c')}
programs += {'lanes': files('lanes.c')}
programs += {'device': files('device.c', 'trial.c', 'workload.c')}
programs += {'cipher': files('cipher.c', 'specimens.c')}
programs += {'gpu-commands': files('commands.c')}

# injector.c stands between the GPU engine and these functions. CUDA 12 has a `_v2` of one.
wraps = []
foreach call : ['cudaGetDeviceCount', 'cudaGetDeviceProperties', 'cudaGetDeviceProperties_v2', 'cudaSetDevice',
                'cudaMemcpyAsync', 'cudaMemsetAsync', 'cudaEventRecord', 'cudaEventSynchronize', 'kernels_load',
                'kernels_launch', 'cipher_kernels_launch', 'cudaMalloc', 'cudaMallocHost', 'cudaHostRegister',
                'cudaStreamCreateWithFlags', 'cudaEventCreateWithFlags', 'cudaFree', 'cudaFreeHost',
                'cudaHostUnregister', 'cudaStreamDestroy', 'cudaEventDestroy', 'cudaStreamSynchronize']
  wraps += '-Wl,--wrap=' + call
endforeach

scan_faults = files('scan_faults.c', '../decrypt/scene.c', '../decrypt/trial.c')
if cuda_lack == ''
  program = executable('test-scan_faults', scan_faults, 'injector.c', c_args: gpu_c_args, link_args: wraps,
                       dependencies: support)
  test('scan_faults', program, protocol: 'tap', timeout: 600)
endif

# The GPU engine's own sources on a stand-in for CUDA. Linked first, they take the place of the library's.
stand_in = static_library('stand_in', cuda_host_sources, cipher_host_sources, 'injector.c', 'stand_in/runtime.c',
                          'stand_in/kernels.c', 'stand_in/cipher_kernels.c', include_directories: 'stand_in',
                          dependencies: support)
on_stand_in = {'objects': stand_in.extract_all_objects(recursive: false), 'link_args': wraps,
               'include_directories': include_directories('stand_in'), 'dependencies': support}
picket_stand_in = executable('picket-stand-in', picket_main, 'stand_in/from_environment.c', kwargs: on_stand_in)

# The ciphers get fewer random streams there, since one core runs every lane.
foreach name, sources : {
  'device_stand_in': files('device.c', 'trial.c', 'workload.c'),
  'device_faults': files('device_faults.c', 'trial.c', 'workload.c'),
  'cipher_stand_in': files('cipher.c', 'specimens.c'),
  'cipher_faults': files('cipher_faults.c', 'specimens.c'),
  'scan_faults_stand_in': scan_faults,
}
  program = executable('test-' + name, sources, c_args: '-DRANDOM_STREAMS=10000', kwargs: on_stand_in)
  test(name, program, protocol: 'tap', timeout: 600)
endforeach
