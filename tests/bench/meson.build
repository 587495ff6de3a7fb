bench_sources = files('ciphers.c', 'cpu.c', 'latency.c', 'main.c', 'send_batches.c', 'send_shards.c', 'stages.c',
                      'wire.c', 'workload.c')
bench_args = []

hyperscan = dependency('libhs', required: false)
if hyperscan.found()
  bench_sources += files('hyperscan.c')
  bench_args += '-DWITH_HYPERSCAN'
endif
if cuda_lack == ''
  bench_sources += files('cipher_kernel.c', 'gpu.c')
  bench_args += ['-DWITH_CUDA', cuda_include_args]
endif

executable('picket-bench', bench_sources, c_args: bench_args, dependencies: [support, hyperscan])
