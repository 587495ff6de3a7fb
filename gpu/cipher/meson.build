gpu_sources += files('batch.c', 'expansion.c', 'twin.c', 'worth.c')

# The host's side of the kernels. The tests also build it against a stand-in runtime.
cipher_host_sources = files('device.c')

if cuda_lack != ''
  gpu_sources += files('absent.c')
  subdir_done()
endif

gpu_sources += cipher_host_sources
gpu_sources += custom_target('cipher_kernels',
  input: 'kernels.cu',
  output: 'cipher_kernels.o',
  depfile: 'cipher_kernels.d',
  command: nvcc_command,
)
