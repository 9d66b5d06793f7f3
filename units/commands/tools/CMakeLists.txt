folder_library(tools base cri health)
target_link_libraries(tools PRIVATE control)
