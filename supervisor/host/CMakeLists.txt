folder_library(host base io)
target_include_directories(host PRIVATE ${libsystemd_INCLUDE_DIRS})  # systemd.cpp loads the library
