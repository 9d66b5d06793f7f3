folder_library(health kit packaged cri)
target_link_libraries(health PRIVATE balancer process)
