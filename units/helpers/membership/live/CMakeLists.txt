# The folders before this one reach the machine only through World, and this is the real one.
folder_helper(membership membership_tunnel process control)
target_link_libraries(membership PRIVATE host network versions)
