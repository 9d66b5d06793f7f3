folder_library(repair base control facts)
target_link_libraries(repair PRIVATE host pods process)
