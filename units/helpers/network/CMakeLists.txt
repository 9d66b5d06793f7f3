folder_helper(network control policy PkgConfig::libmnl)
target_link_libraries(network PRIVATE containerd balancer health volumes)
