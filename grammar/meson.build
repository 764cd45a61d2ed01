snnc_sources += []
