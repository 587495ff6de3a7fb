# The test programs of this folder.
programs += {'base': files('base.c')}
programs += {'capture': files('capture.c'), 'decode': files('decode.c')}
