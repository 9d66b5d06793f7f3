# What `cmake --install` and CPack ship. It needs only the target `blackstart` to have been built.

# For contrib/package and contrib/bundle.
add_executable(pause_image EXCLUDE_FROM_ALL pause_image.cpp)
target_link_libraries(pause_image PRIVATE images)
set_target_properties(pause_image PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(pause_archive COMMAND pause_image > ${PROJECT_BINARY_DIR}/pause.tar)

# The folders are fixed: the program finds a bundle by its own place, and systemd reads only lib/systemd.
set(doc share/doc/blackstart)
set(made ${CMAKE_CURRENT_BINARY_DIR}/made)
configure_file(make_files.cmake.in make_files.cmake.configured @ONLY)
file(GENERATE OUTPUT make_files.cmake INPUT ${CMAKE_CURRENT_BINARY_DIR}/make_files.cmake.configured)

# Where a bundle keeps the libraries that a minimal system lacks. So one and the same program serves every form.
set_target_properties(blackstart PROPERTIES INSTALL_RPATH $ORIGIN/../libexec/blackstart/lib BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS blackstart DESTINATION bin)
install(PROGRAMS ../setup/components DESTINATION bin RENAME blackstart-components)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/make_files.cmake)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME blackstart)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md copyright
    DESTINATION ${doc})
install(FILES ../prometheus/alerts.yaml DESTINATION ${doc}/contrib/prometheus)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${doc})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/etc/ DESTINATION ${doc}/examples
    PATTERN *.service EXCLUDE PATTERN manifests EXCLUDE)

# The notices of what is compiled into the program; glibc is in the pause program.
foreach(package libarchive-dev libboost1.74-dev libc6 libcli11-dev libexpected-dev libfmt-dev libnghttp2-dev
        libprotozero-dev libspdlog-dev libstdc++6 libuv1-dev libyaml-cpp-dev nlohmann-json3-dev)
    file(REAL_PATH ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright notice)
    string(REGEX REPLACE -dev$ "" name ${package})
    install(FILES ${notice} DESTINATION ${doc}/licenses RENAME ${name} OPTIONAL)
endforeach()

if(BLACKSTART_TESTS AND NOT BLACKSTART_SANITIZE)
    add_test(NAME installed_files COMMAND ${PROJECT_SOURCE_DIR}/tests/packaging/installed_files ${PROJECT_BINARY_DIR})
    set_tests_properties(installed_files PROPERTIES TIMEOUT 300)
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    set(architecture arm64)
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set(architecture amd64)
else()
    set(architecture ${CMAKE_SYSTEM_PROCESSOR})
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME blackstart-${PROJECT_VERSION}-linux-${architecture})
set(CPACK_PACKAGE_CONTACT "The blackstart maintainers <maintainers@blackstart.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "init-style supervisor for Kubernetes nodes")
set(CPACK_PACKAGE_DESCRIPTION "\
Runs the unpatched etcd, containerd and Kubernetes programs as ordered units
with readiness probes, as PID 1 or as a systemd service. A node starts whatever
its own disk allows, keeps retrying the rest, and says why.

Those programs are not included: blackstart-components fetches them. Installing
starts nothing.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/arrange.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${architecture})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
# By hand, as dpkg-shlibdeps knows nothing of a sysroot. tests/packaging/run checks the list.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libmnl0, libssl3 (>= 3.0.0), libsystemd0, libzstd1 (>= 1.5.2), zlib1g")
if(NOT BLACKSTART_STATIC)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, curl, iptables, kmod")
# Debian 12's components are past their makers' support. While they are suggested, apt keeps those that a node has.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "bash-completion, containerd, containernetworking-plugins, etcd-client, etcd-server, runc")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
