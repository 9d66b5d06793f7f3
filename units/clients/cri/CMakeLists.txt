folder_library(cri base)
target_link_libraries(cri PRIVATE io nghttp2)
