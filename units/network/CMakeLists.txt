folder_library(network kube PkgConfig::libmnl)
target_link_libraries(network PRIVATE repair)
