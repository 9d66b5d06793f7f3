folder_library(unit_files engine yaml)
