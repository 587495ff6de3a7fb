# The test programs of this folder.
programs += {'detection': files('detection.c')}
