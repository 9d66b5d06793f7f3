folder_library(repair base control facts kube)
target_link_libraries(repair PRIVATE host pods process)
