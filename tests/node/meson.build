# The test programs of this folder.
programs += {'base': files('base.c')}
