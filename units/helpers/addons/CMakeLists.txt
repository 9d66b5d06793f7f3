folder_helper(addons packaged)
target_link_libraries(addons PRIVATE certs yaml-cpp balancer health helm ingress top volumes)

# etc/manifests as one string literal, so that the executable needs no file beside it.
file(GLOB manifests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/etc/manifests/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manifests})
set(documents "")
foreach(manifest ${manifests})
    file(READ ${manifest} text)
    string(APPEND documents "---\n${text}\n")
endforeach()
file(CONFIGURE OUTPUT bootstrap_manifests.inc CONTENT "R\"yaml(@documents@)yaml\"\n" @ONLY)
target_include_directories(addons PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
