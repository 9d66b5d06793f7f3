folder_library(components base engine facts settings snapshots)
target_link_libraries(components PRIVATE certs proxy pause images membership network addons metrics)
