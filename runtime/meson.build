snnc_sources += files('units.c')
